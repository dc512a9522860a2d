apiVersion: v1
kind: ConfigMap
metadata:
  name: catalogue-migrations
data:
  1_glazes.up.sql: |
    CREATE TABLE glazes (id serial PRIMARY KEY, name text NOT NULL);
