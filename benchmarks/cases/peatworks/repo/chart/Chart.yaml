apiVersion: v2
name: alertmanager
version: 1.12.0
appVersion: "v0.25.0"
