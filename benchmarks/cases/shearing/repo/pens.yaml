apiVersion: v1
kind: ConfigMap
metadata:
  name: pens
data:
  waiting: 140 ewes
