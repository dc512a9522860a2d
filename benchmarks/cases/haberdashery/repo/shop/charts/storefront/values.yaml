replicas: 1
image:
  repository: nginx
  # Defaults to the chart's appVersion
  tag: ""
