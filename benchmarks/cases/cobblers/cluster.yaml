apiVersion: v1
kind: Secret
metadata:
  name: repairs-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import logging, os

    logging.basicConfig(level=os.environ.get("LOG_LEVEL", "WARNING"))
    logging.info("repairs 2.3.0 starting")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, os.environ["SHOP_NAME"] + ": 14 repairs waiting")

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
