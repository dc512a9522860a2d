apiVersion: v2
name: blackbox-exporter
version: 1.17.0
appVersion: "v0.23.0"
