apiVersion: v1
kind: ConfigMap
metadata:
  name: edge
data:
  haproxy.cfg: |-
    global
      log stdout format raw local0
      maxconn 500

    defaults
      mode http
      log global
      option httplog
      timeout connect 5s
      timeout client 30s
      timeout server 30s

    frontend web
      bind :8080
      monitor-uri /healthz
      default_backend timetable

    backend timetable
      option forwardfor
      server app timetable:8080 check inter 5s
