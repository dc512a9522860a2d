image: ""
command: []
port: 8080

# rendered into the ConfigMap RELEASE-files
files: {}

# each: name, configMap, mountPath and, optionally, subPath
mounts: []

resources:
  requests: {cpu: 5m, memory: 20Mi}
