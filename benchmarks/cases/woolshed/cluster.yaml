apiVersion: v1
kind: Secret
metadata:
  name: broker-client
stringData:
  client.key: made-up-key
  client.crt: made-up-certificate
