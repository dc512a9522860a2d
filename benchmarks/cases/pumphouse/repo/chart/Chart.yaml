apiVersion: v2
name: level-loggers
version: 1.3.0
