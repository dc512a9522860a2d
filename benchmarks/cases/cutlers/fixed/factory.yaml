jetstream:
  enabled: true

envSecret: bus-logins

extraConfig: |
  accounts {
    DISPATCH {
      jetstream: enabled
      users: [{user: dispatch, password: $DISPATCH_PASSWORD}]
    }
    GRINDERS {
      users: [{user: grinders, password: $GRINDERS_PASSWORD}]
    }
  }
