apiVersion: v1
kind: ConfigMap
metadata:
  name: site-conf
data:
  nginx.conf: |
    worker_processes 1;
    error_log stderr warn;
    pid /var/run/nginx.pid;

    events {
      worker_connections 512;
    }

    http {
      access_log /dev/stdout;
      server_tokens off;
      add_header X-Frame-Options DENY always;

      server {
        listen 8080;
        root /srv/site;
        location = /healthz { access_log off; return 200 "ok\n"; }
        location = /whats-on { return 301 /events.html; }
      }
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: site-pages
data:
  index.html: |
    <h1>The Guildhall</h1>
  events.html: |
    <h1>This month</h1>
