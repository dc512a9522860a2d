apiVersion: v1
kind: ConfigMap
metadata:
  name: metrics-release
data:
  furnace.py: |
    import os, time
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

    def reading():
        count = int(os.environ["THERMOCOUPLES"])
        time.sleep(count)
        print(f'level=info msg="Read the bus" thermocouples={count} duration_seconds={count}.0')
        return "furnace_celsius 1170\n"

    class Handler(Base):
        def do_GET(self):
            self.reply(200, reading())

    import threading
    threading.Thread(target=reading).start()
    print('level=info msg="Listening on" address=:9100')

    ThreadingHTTPServer(("", 9100), Handler).serve_forever()
  main.py: |
    import os, re, sys, threading, time, urllib.request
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

    def log(level, text):
        print(f"time={time.strftime('%FT%TZ')} level={level} source=main.go {text}")

    def seconds(text, key, default):
        found = re.search(key + r":\W*(\w+)", text)
        return sum(int(n) * {"ms": .001, "s": 1, "m": 60, "h": 3600}[u] for n, u in re.findall(r"(\d+)(ms|s|m|h)", found[1])) if found else default

    def fail(text):
        log("ERROR", f'msg="Error loading config (--config.file={path})" file={path} err="parsing YAML file {path}: {text}"')
        os._exit(2)

    path = sys.argv[1].split("=")[1]
    top, *jobs = re.split(r"\n\s*- job_name:", re.sub(r"#.*", "", open(path).read()))
    every = seconds(top, "scrape_interval", 60)
    limit = seconds(top, "scrape_timeout", min(10, every))
    if limit > every:
        fail("global scrape timeout greater than scrape interval")
    state = {}

    def scrape(name, target, interval, timeout):
        while True:
            start = time.time()
            try:
                urllib.request.urlopen(f"http://{target}/metrics", timeout=timeout - .05).read()
                state[name] = f"up every {interval}s"
            except OSError:
                state[name] = "down"
            time.sleep(max(0, interval - time.time() + start) if state[name] != "down" else 2)

    for job in jobs:
        name = job.split()[0].strip("'\"")
        interval = seconds(job, "scrape_interval", every)
        timeout = seconds(job, "scrape_timeout", min(limit, interval))
        if timeout > interval:
            fail(f'scrape timeout greater than scrape interval for scrape config with job name \\"{name}\\"')
        target = re.search(r"[\w.-]+:\d+", job.split("targets")[1])[0]
        threading.Thread(target=scrape, args=(name, target, interval, timeout), daemon=True).start()
    log("INFO", 'msg="Server is ready to receive web requests."')

    class Handler(Base):
        def do_GET(self):
            self.reply(200, "".join(f"{k} {v}\n" for k, v in state.items()))

    ThreadingHTTPServer(("", 9090), Handler).serve_forever()
