apiVersion: v1
kind: Secret
metadata:
  name: ring-register-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import configparser, os, time

    config = configparser.ConfigParser()
    config.read("/etc/rings/register.ini")
    export = dict(config["export"])
    os.makedirs(export["directory"], exist_ok=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, "next export: " + os.path.join(export["directory"], time.strftime(export["filename"])))

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
