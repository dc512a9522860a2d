apiVersion: v2
name: traefik
version: 1.7.0
appVersion: "v2.11"
