apiVersion: v1
kind: Secret
metadata:
  name: table-plan-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import configparser

    config = configparser.ConfigParser()
    config.read("/etc/table-plan/tables.ini")
    opens = config.get("hours", "opens")
    closes = config.get("hours", "closes")
    tables = config.getint("seating", "tables")
    sitting = config.getint("seating", "sitting_minutes")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, f"{opens}-{closes}, {tables} tables, {sitting} minutes")

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
