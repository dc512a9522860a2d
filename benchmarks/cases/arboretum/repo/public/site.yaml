apiVersion: v1
kind: ConfigMap
metadata:
  name: httpd-site
data:
  site.conf: |
    Alias /guides/ /srv/guides/
    Redirect permanent /trails /guides/oaks.txt

    # Closed until it is behind the staff login
    Alias /rota/ /srv/rota/
