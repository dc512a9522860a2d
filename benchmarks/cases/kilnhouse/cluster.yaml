apiVersion: v1
kind: Secret
metadata:
  name: firing-log-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import os
    import xmltodict

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, xmltodict.unparse({"kilns": os.environ["KILNS"]}))

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
