apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-baskets
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-baskets
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-baskets
    spec:
      containers:
        - name: redis
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
