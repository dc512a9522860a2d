apiVersion: v1
kind: Namespace
metadata:
  name: lido
  labels:
    pod-security.kubernetes.io/enforce: baseline
