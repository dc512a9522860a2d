apiVersion: v2
name: postgres
version: 1.8.0
appVersion: "12"
