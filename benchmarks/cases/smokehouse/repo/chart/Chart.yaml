apiVersion: v2
name: cure-timer
version: 0.9.2
