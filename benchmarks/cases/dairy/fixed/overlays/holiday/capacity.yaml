apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  template:
    spec:
      containers:
        - name: storefront
          env:
            - name: WORKERS
              value: '1200'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fragments
spec:
  template:
    spec:
      containers:
        - name: memcached
          args:
            - --memory-limit=96
            - --threads=2
            - --conn-limit=2048
