apiVersion: v1
kind: ConfigMap
metadata:
  name: call-out-release
data:
  java: |
    #!/usr/bin/python3 -u
    import os, re, sys
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Base(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def body(self):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def reply(self, status, text, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    flag = next(a for a in sys.argv if a.startswith("-Xmx"))
    size = re.fullmatch(r"-Xmx(\d+)([kmg]?)", flag, re.I)
    if not size:
        sys.exit(f"Invalid maximum heap size: {flag}\nError: Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit.")
    heap = int(size[1]) * 1024 ** ["", "k", "m", "g"].index(size[2].lower()) >> 20
    if heap < 16:
        sys.exit("Error occurred during initialization of VM\nToo small maximum heap")
    print("INFO Started CallOutApplication")

    class Handler(Base):
        def do_GET(self):
            self.reply(200, f"station {os.environ['STATION']}, heap {heap}")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
