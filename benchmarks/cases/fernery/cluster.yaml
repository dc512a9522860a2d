apiVersion: v1
kind: Secret
metadata:
  name: mist-control-code
stringData:
  main.py: |
    import logging, socketserver

    logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s %(message)s")

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            try:
                line = self.rfile.readline().decode().strip()
            except ConnectionError:
                line = ""
            if not line:
                return logging.error("handshake with %s:%d failed: unexpected EOF", *self.client_address)
            logging.info("stored %s from %s", line, self.client_address[0])
            self.wfile.write(b"ACK\n")

    logging.info("listening on :7400")
    socketserver.ThreadingTCPServer(("", 7400), Handler).serve_forever()
