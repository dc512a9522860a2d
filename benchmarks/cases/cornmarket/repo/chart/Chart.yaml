apiVersion: v2
name: pgbouncer
version: 1.9.0
appVersion: "1.18.0"
