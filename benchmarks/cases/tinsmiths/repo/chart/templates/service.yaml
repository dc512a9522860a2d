apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports:
    - name: web
      port: 8000
      targetPort: 8000
    - name: metrics
      port: 9100
      targetPort: 9100
