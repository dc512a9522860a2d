config:
  global:
    scrape_interval: 5s
    scrape_timeout: 4s
    external_labels:
      site: mill-road
  scrape_configs:
    - job_name: presses
      static_configs:
        - targets: ["press-gateway:8080"]
