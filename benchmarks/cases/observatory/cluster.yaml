apiVersion: v1
kind: ConfigMap
metadata:
  name: plate-index-code
data:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import os, sqlite3, urllib.parse

    def connect():
        url = urllib.parse.urlsplit(os.environ["DATABASE_URL"])
        return sqlite3.connect(url.path[1:])

    with connect() as db:
        db.execute("create table if not exists plates (id primary key)")
        db.execute("insert or ignore into plates values ('M31-1924')")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, "%d plates" % connect().execute("select count(*) from plates").fetchone())

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
