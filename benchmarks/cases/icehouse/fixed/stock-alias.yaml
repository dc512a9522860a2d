apiVersion: v1
kind: Service
metadata:
  name: stock
spec:
  type: ExternalName
  externalName: cold-stock.icehouse.svc.cluster.local
