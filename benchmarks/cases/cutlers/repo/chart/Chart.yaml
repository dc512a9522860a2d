apiVersion: v2
name: nats
version: 1.4.0
appVersion: "2.9"
