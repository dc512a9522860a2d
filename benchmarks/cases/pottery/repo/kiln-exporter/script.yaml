apiVersion: v1
kind: ConfigMap
metadata:
  name: kiln-exporter
data:
  exporter.py: |
    import argparse
    from http.server import BaseHTTPRequestHandler, HTTPServer

    cli = argparse.ArgumentParser(prog="kiln-exporter")
    cli.add_argument("--port", type=int, default=9100)
    cli.add_argument("--kiln", action="append", default=[])
    opts = cli.parse_args()

    class Metrics(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for kiln in opts.kiln:
                self.wfile.write(f'kiln_up{{kiln="{kiln}"}} 1\n'.encode())

    HTTPServer(("", opts.port), Metrics).serve_forever()
