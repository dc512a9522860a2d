apiVersion: v1
kind: ConfigMap
metadata:
  name: tank-rules
data:
  tanks.yaml: |
    groups:
      - name: tanks
        rules:
          - alert: TankTooWarm
            expr: tank_temperature_celsius > 16
            for: 10m
            labels:
              severity: critical
