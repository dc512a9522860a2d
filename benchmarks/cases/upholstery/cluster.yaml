apiVersion: v1
kind: ConfigMap
metadata:
  name: swatches-build-412
  labels: {app.kubernetes.io/managed-by: ci}
immutable: true
data:
  serve.py: |
    import os
    from wsgiref.simple_server import make_server

    ALLOWED = [h.strip() for h in os.environ["ALLOWED_HOSTS"].split(",")]

    def app(request, respond):
        host = request.get("HTTP_HOST", "")
        domain = host.split(":")[0]
        if domain not in ALLOWED and "*" not in ALLOWED:
            print(f"ERROR django.security.DisallowedHost Invalid HTTP_HOST header: {host!r}.")
            respond("400 Bad Request", [])
            return [b"Bad Request (400)"]
        respond("200 OK", [])
        return [b"ok" if request["PATH_INFO"] == "/health/" else b"tweed, velvet, linen"]

    make_server("", 8000, app).serve_forever()
