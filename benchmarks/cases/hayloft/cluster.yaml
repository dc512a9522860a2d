apiVersion: v1
kind: ConfigMap
metadata:
  name: bale-counts
data:
  meadow: "340"
---
apiVersion: v1
kind: Secret
metadata:
  name: bale-board-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import json, os, ssl, urllib.request

    ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount/"
    token = open(ACCOUNT + "token").read()
    url = "https://%s/api/v1/namespaces/hayloft/configmaps/bale-counts" % os.environ["KUBERNETES_SERVICE_HOST"]
    request = urllib.request.Request(url, headers={"Authorization": "Bearer " + token})
    counts = json.load(urllib.request.urlopen(request, timeout=5, context=ssl.create_default_context(cafile=ACCOUNT + "ca.crt")))["data"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, "meadow hay: " + counts["meadow"])

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
