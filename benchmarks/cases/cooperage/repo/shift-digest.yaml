apiVersion: v1
kind: ConfigMap
metadata:
  name: shift-digest
data:
  main.py: |
    import json, os, ssl, time, urllib.request

    ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
    NAMESPACE = open(f"{ACCOUNT}/namespace").read()

    def api(path):
        token = open(f"{ACCOUNT}/token").read()
        url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/api/v1/namespaces/{NAMESPACE}/{path}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
        return urllib.request.urlopen(request, timeout=5, context=ssl.create_default_context(cafile=f"{ACCOUNT}/ca.crt")).read().decode()

    while True:
        try:
            pods = json.loads(api("pods?labelSelector=app%3Dsteamer"))["items"]
            print(f"INFO found {len(pods)} steamer pods")
            for pod in pods:
                name = pod["metadata"]["name"]
                print("INFO digest:", name, api(f"pods/{name}/log?tailLines=1").strip())
        except urllib.error.HTTPError as error:
            print(f"ERROR ({error.code}) Reason: {error.reason} HTTP response body: {error.read().decode().strip()}")
        time.sleep(4)
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shift-digest
spec:
  replicas: 1
  selector:
    matchLabels:
      app: shift-digest
  template:
    metadata:
      labels:
        app: shift-digest
    spec:
      serviceAccountName: shift-digest
      terminationGracePeriodSeconds: 2
      containers:
        - name: shift-digest
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: shift-digest
