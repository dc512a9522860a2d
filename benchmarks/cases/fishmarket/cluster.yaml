apiVersion: v1
kind: ConfigMap
metadata:
  name: market-release
data:
  broker.py: |
    import os, socket, time, urllib.parse

    URL = urllib.parse.urlsplit(os.environ["BROKER_URL"])

    def call(*words):
        while True:
            try:
                with socket.create_connection((URL.hostname, URL.port), 3) as s:
                    s.sendall(" ".join(words).encode() + b"\r\n")
                    return s.recv(4096).decode().split("\r\n")[-2]
            except OSError:
                time.sleep(1)
  auction.py: |
    import time, uuid
    from broker import call

    print("INFO market 4.2.0 starting")
    while True:
        for task, queue in (("update_price", "celery"), ("send_invoice", "billing")):
            task_id = uuid.uuid4()
            call("LPUSH", queue, f"market.tasks.{task}[{task_id}]")
            print(f"INFO published market.tasks.{task}[{task_id}] routing_key={queue}")
        time.sleep(4)
  celery.py: |
    import argparse, socket, time
    from broker import URL, call

    parser = argparse.ArgumentParser("celery")
    parser.add_argument("command", choices=["worker"])
    for flags in (("-A", "--app"), ("-l", "--loglevel"), ("-c", "--concurrency")):
        parser.add_argument(*flags)
    parser.add_argument("-Q", "--queues", default="celery")
    options = parser.parse_args()
    queues = [q.strip() for q in options.queues.split(",")]
    print(f" -------------- celery@{socket.gethostname()} v5.4.0 (opalescent)\n- ** ---------- [config]\n- ** ---------- .> transport:   {URL.geturl()}\n- *** --- * --- .> concurrency: {options.concurrency} (prefork)\n -------------- [queues]")
    for q in queues:
        print(f"                .> {q:16} exchange={q}(direct) key={q}")
    print("\n[tasks]\n  . market.tasks.send_invoice\n  . market.tasks.update_price\n")
    while True:
        for q in queues:
            task = call("RPOP", q)
            if task.startswith("market"):
                call("INCR", "done:" + task.split("[")[0])
                print(f"[{time.strftime('%F %T')}: INFO/ForkPoolWorker-1] Task {task} succeeded in 0.02s: None")
        time.sleep(1)
