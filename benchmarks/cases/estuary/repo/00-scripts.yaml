apiVersion: v1
kind: ConfigMap
metadata:
  name: tide-scripts
data:
  gauge.py: |
    import contextlib, os, socket, time
    target = os.environ["STATSD_HOST"], int(os.environ["STATSD_PORT"])
    while True:
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as s:
            s.sendto(b"tide_height_cm:312|g", target)
        print(time.strftime("%F %T"), "INFO reported height_cm=312")
        time.sleep(2)
  collector.py: |
    import select, socket, time
    def log(text): print(time.strftime("%FT%TZ"), "I!", text)
    statsd = socket.socket(type=socket.SOCK_DGRAM)
    statsd.bind(("", 8125))
    web = socket.create_server(("", 9273))
    log("[inputs.statsd] listening on udp://0.0.0.0:8125")
    log("[outputs.prometheus] serving http://0.0.0.0:9273/metrics")
    series, flushed = {}, time.time()
    while True:
        for s in select.select([statsd, web], [], [], 1)[0]:
            if s is statsd:
                name, value = s.recv(512).decode().split("|")[0].split(":")
                series[name] = value
            else:
                with web.accept()[0] as conn:
                    conn.recv(4096)
                    conn.sendall(("HTTP/1.0 200 OK\r\n\r\n" + "".join(f"{k} {v}\n" for k, v in series.items())).encode())
        if time.time() - flushed > 5:
            log(f"[agent] flushed {len(series)} series")
            flushed = time.time()
