apiVersion: v1
kind: ConfigMap
metadata:
  name: booking-nginx
data:
  nginx.conf: |
    pid /tmp/nginx.pid;
    error_log stderr notice;
    events {}
    http {
      access_log off;
      client_body_temp_path /tmp/body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      uwsgi_temp_path /tmp/uwsgi;
      scgi_temp_path /tmp/scgi;
      server {
        listen 80;
        location / { return 200 "Beds free tonight: 12\n"; }
      }
    }
