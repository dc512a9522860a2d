apiVersion: v1
kind: ConfigMap
metadata:
  name: vat-agent-code
data:
  vat_agent.py: |
    import argparse, logging, time

    cli = argparse.ArgumentParser()
    cli.add_argument("--site", required=True)
    cli.add_argument("--interval", type=int, default=60)
    cli.add_argument("--keep-days", type=int, default=3)
    cli.add_argument("--verbose", action="store_true")
    opts = cli.parse_args()

    logging.basicConfig(level="DEBUG" if opts.verbose else "INFO", format="%(asctime)s %(levelname)s %(message)s")
    logging.info("started site=%s interval=%d keep_days=%d", opts.site, opts.interval, opts.keep_days)
    while True:
        logging.debug("polled vats")
        time.sleep(opts.interval)
