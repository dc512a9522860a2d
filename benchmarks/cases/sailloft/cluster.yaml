apiVersion: v1
kind: ConfigMap
metadata:
  name: archiver-release
data:
  main.py: |
    import configparser, socket, sys, time, urllib.parse, urllib.request

    config = configparser.ConfigParser()
    config.read(sys.argv[1])
    s3 = config["s3"]
    by_path = s3.getboolean("force_path_style", False)
    base = urllib.parse.urlsplit(s3["endpoint"])
    print(f'level=info msg="s3 settings" endpoint={s3["endpoint"]} region={s3["region"]} bucket={s3["bucket"]} force_path_style={str(by_path).lower()} part_size=5MiB max_retries=3')
    url = f"http://{base.netloc}/{s3['bucket']}/mainsail.dxf" if by_path else f"http://{s3['bucket']}.{base.netloc}/mainsail.dxf"
    while True:
        time.sleep(4)
        try:
            if config["storage"]["backend"] == "s3":
                urllib.request.urlopen(urllib.request.Request(url, b"panel", method="PUT"), timeout=3)
            print('level=info msg="archived" key=mainsail.dxf')
        except OSError as error:
            if isinstance(getattr(error, "reason", None), socket.gaierror):
                error = f"dial tcp: lookup {urllib.parse.urlsplit(url).hostname}: no such host"
            print(f'level=error msg="upload failed" err="RequestError: send request failed, caused by: Put {url}: {error}"')
  store.py: |
    import os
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

    keys = set()

    class Handler(Base):
        def do_PUT(self):
            self.body()
            if self.path.split("/")[1] != os.environ["DEFAULT_BUCKETS"]:
                return self.reply(404, "NoSuchBucket")
            keys.add(self.path)
            self.reply(200, "")

        def do_GET(self):
            self.reply(200, " ".join(keys))

    print(f"API: http://0.0.0.0:9000\nBucket created successfully: {os.environ['DEFAULT_BUCKETS']}")

    ThreadingHTTPServer(("", 9000), Handler).serve_forever()
