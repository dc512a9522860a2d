apiVersion: v2
name: duty-filer
version: 1.3.0
