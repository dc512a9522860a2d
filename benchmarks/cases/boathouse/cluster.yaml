apiVersion: v1
kind: ConfigMap
metadata:
  name: boathouse-release
data:
  main.py: |
    import os, threading, time, urllib.request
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

    def export():
        e = os.environ
        url = e.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or e.get("OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4318").rstrip("/") + "/v1/traces"
        while e.get("OTEL_TRACES_EXPORTER", "otlp") == "otlp":
            time.sleep(4)
            try:
                urllib.request.urlopen(url, e["OTEL_SERVICE_NAME"].encode(), 3)
            except urllib.error.HTTPError as error:
                print(f"ERROR:opentelemetry.exporter.otlp.proto.http.trace_exporter:Failed to export batch code: {error.code}, reason: {error.read().decode()}")
            except OSError:
                pass

    class Handler(Base):
        def do_GET(self):
            self.reply(200, "9 skiffs free")

    threading.Thread(target=export, daemon=True).start()
    print("INFO:hire_desk:Serving on port 8080")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
  collector.py: |
    import time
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

    seen = set()

    class Handler(Base):
        def do_POST(self):
            service, status = self.body().decode(), 200 if self.path == "/v1/traces" else 404
            if status == 200:
                seen.add(service)
            print(f'{time.strftime("%FT%TZ")}\tdebug\thttp request\t{{"method": "POST", "path": "{self.path}", "status": {status}}}')
            self.reply(status, "{}" if status == 200 else "404 page not found")

        def do_GET(self):
            self.reply(200, " ".join(seen))

    print(f'{time.strftime("%FT%TZ")}\tinfo\tStarting HTTP server\t{{"kind": "receiver", "name": "otlp", "endpoint": "0.0.0.0:4318"}}')

    ThreadingHTTPServer(("", 4318), Handler).serve_forever()
