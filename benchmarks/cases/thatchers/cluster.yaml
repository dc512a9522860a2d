apiVersion: v1
kind: ConfigMap
metadata:
  name: estimator-code
data:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import os, time, urllib.request

    while True:
        try:
            price = urllib.request.urlopen(os.environ["PRICES_URL"] + "/" + os.environ["COUNTY"], timeout=3).read().decode().strip()
            break
        except OSError as error:
            print("ERROR price list unavailable:", error)
            time.sleep(int(os.environ["RETRY_SECONDS"]))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, "%s plus %s%%" % (price, os.environ["MARGIN_PERCENT"]))

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
