apiVersion: v1
kind: ConfigMap
metadata:
  name: nestcam-1.3
  labels: {app.kubernetes.io/managed-by: release-pipeline}
immutable: true
data:
  nestcam.py: |
    from wsgiref.simple_server import make_server

    with open("/config/config.yml") as file:
        config = dict(line.strip().split(": ", 1) for line in file if ": " in line)
    config = {key: value.split(" #")[0].strip("\"' ") for key, value in config.items()}

    def app(request, respond):
        respond("200 OK", [])
        return [f"watching {config['camera']}".encode()]

    print(f" * Running on http://{config['host']}:{config['port']}")
    make_server(config["host"], int(config["port"]), app).serve_forever()
