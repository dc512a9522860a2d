apiVersion: v1
kind: ConfigMap
metadata:
  name: gauges-release
data:
  main.py: |
    import argparse, threading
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

    parser = argparse.ArgumentParser("gauges")
    parser.add_argument("--listen", default=":8000")
    parser.add_argument("--gauges")
    parser.add_argument("--metrics-listen")
    options = parser.parse_args()
    table = open(options.gauges).read() if options.gauges else "sample,1.00"
    print(f'level=info msg="loaded gauges" source={options.gauges or "built-in"} rows={len(table.split())}')

    class Handler(Base):
        def do_GET(self):
            self.reply(200, "gauges_up 1" if self.path == "/metrics" else table)

    if options.metrics_listen:
        metrics = ThreadingHTTPServer(("", int(options.metrics_listen.split(":")[1])), Handler)
        threading.Thread(target=metrics.serve_forever, daemon=True).start()
        print(f'level=info msg="serving metrics" addr={options.metrics_listen}')
    print(f'level=info msg="serving" addr={options.listen}')

    ThreadingHTTPServer(("", int(options.listen.split(":")[1])), Handler).serve_forever()
