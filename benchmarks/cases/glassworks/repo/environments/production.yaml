profile: production

env:
  - name: NIGHT_TARIFF
    value: "true"
