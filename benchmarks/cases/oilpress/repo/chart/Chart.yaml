apiVersion: v2
name: prometheus
version: 1.10.0
appVersion: "v2.34.0"
