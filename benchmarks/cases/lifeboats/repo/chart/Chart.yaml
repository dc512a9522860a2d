apiVersion: v2
name: call-out
version: 1.3.0
