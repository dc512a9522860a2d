apiVersion: v1
kind: ConfigMap
metadata:
  name: pen-board
data:
  main.py: |
    import json, os, ssl, time, urllib.request

    ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
    NAMESPACE = open(f"{ACCOUNT}/namespace").read()

    def api(path):
        token = open(os.environ["TOKEN_FILE"]).read()
        url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/api/v1/namespaces/{NAMESPACE}/{path}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
        return urllib.request.urlopen(request, timeout=5, context=ssl.create_default_context(cafile=f"{ACCOUNT}/ca.crt")).read().decode()

    while True:
        try:
            print("INFO waiting:", json.loads(api("configmaps/pens"))["data"]["waiting"])
        except urllib.error.HTTPError as error:
            print("ERROR no access to configmaps/pens:", error.read().decode().strip())
        time.sleep(4)
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pen-board
spec:
  replicas: 1
  selector:
    matchLabels:
      app: pen-board
  template:
    metadata:
      labels:
        app: pen-board
    spec:
      serviceAccountName: pen-board
      terminationGracePeriodSeconds: 2
      containers:
        - name: pen-board
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: TOKEN_FILE
              value: /var/run/tokens/api
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
            - name: token
              mountPath: /var/run/tokens
      volumes:
        - name: code
          configMap:
            name: pen-board
        - name: token
          projected:
            sources:
              - serviceAccountToken:
                  path: api
                  audience: pen-board
                  expirationSeconds: 900
