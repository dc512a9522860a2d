apiVersion: v1
kind: ConfigMap
metadata:
  name: httpd-main
data:
  httpd.conf: |
    ServerRoot /usr/local/apache2
    ServerName localhost
    Listen 8080
    LoadModule mpm_event_module modules/mod_mpm_event.so
    LoadModule authz_core_module modules/mod_authz_core.so
    LoadModule alias_module modules/mod_alias.so
    LoadModule dir_module modules/mod_dir.so
    <IfModule !unixd_module>
      LoadModule unixd_module modules/mod_unixd.so
    </IfModule>
    User www-data
    Group www-data
    ErrorLog /proc/self/fd/2
    StartServers 1

    <Directory />
      AllowOverride None
      Require all denied
    </Directory>

    DocumentRoot /usr/local/apache2/htdocs
    <Directory /usr/local/apache2/htdocs>
      Require all granted
    </Directory>

    IncludeOptional conf/site/*.conf
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: httpd-site
data:
  site.conf: |
    # Set by each overlay
