apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-facts
data:
  podSubnet: 10.244.0.0/24
  dnsDomain: cluster.local
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tickets-code
data:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import ipaddress, os

    TRUSTED = [ipaddress.ip_network(n.strip(), False) for n in os.environ["TRUSTED_PROXIES"].split(",")]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            peer = ipaddress.ip_address(self.client_address[0])
            scheme = self.headers.get("X-Forwarded-Proto", "http") if any(peer in n for n in TRUSTED) else "http"
            if scheme != "https" and os.environ["FORCE_HTTPS"] == "true":
                return self.reply(301, "", {"Location": "https://" + self.headers["Host"] + self.path})
            self.reply(200, os.environ["PEGS"] + " pegs free")

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: uptime
spec:
  replicas: 1
  selector:
    matchLabels:
      app: uptime
  template:
    metadata:
      labels:
        app: uptime
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: curlimages/curl:8.10.1
          command:
            - sh
            - -c
            - |
              while true; do
                # asks as the load balancer does
                curl -sS -m 3 -o /dev/null -w 'HTTP %{http_code} %{redirect_url}\n' -H 'Host: tickets.example.org' -H 'X-Forwarded-Proto: https' http://edge/
                sleep 3
              done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
