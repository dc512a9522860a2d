apiVersion: v1
kind: ConfigMap
metadata:
  name: table-plan
data:
  tables.ini: |
    [hours]
    opens = 10:00
    closes = 17:30

    [seating]
    tables = 9
    sitting_minutes = 75
