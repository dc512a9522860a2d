apiVersion: v1
kind: ConfigMap
metadata:
  name: prints-app
data:
  serve.py: |
    import os, socketserver, time

    ALLOWED = os.environ["ALLOWED_HOSTS"].split(",")

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request, host = self.rfile.readline().decode().strip(), ""
            while line := self.rfile.readline().decode().strip():
                if line.lower().startswith("host:"):
                    host = line[5:].strip()
            name, status, body = host.split(":")[0], "200 OK", "print orders: 4"
            if name not in ALLOWED and ALLOWED != ["*"]:
                print(f"ERROR django.security.DisallowedHost Invalid HTTP_HOST header: {host!r}.")
                status, body = "400 Bad Request", "Bad Request (400)"
            print(time.strftime("[%d/%b/%Y %T]"), f'"{request}"', status[:3], len(body))
            self.wfile.write(f"HTTP/1.0 {status}\r\n\r\n{body}".encode())

    print("[INFO] Listening at: http://0.0.0.0:8000 (1)")
    socketserver.TCPServer(("", 8000), Handler).serve_forever()
