image: python:3.11-slim
command: [python3, -u, /opt/nestcam/nestcam.py]
port: 5000

files:
  config.yml: |
    host: 0.0.0.0
    port: 5000
    camera: beech-tree

mounts:
  - name: program
    configMap: nestcam-1.3
    mountPath: /opt/nestcam
  - name: config
    configMap: nestcam-files
    mountPath: /config/config.yml
    subPath: config.yml
