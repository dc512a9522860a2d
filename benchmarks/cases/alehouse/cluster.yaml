apiVersion: v1
kind: ConfigMap
metadata:
  name: bookings-release
data:
  pydantic_settings.py: |
    import json, os

    class SettingsError(ValueError):
        pass

    def decode_complex_value(value):
        return json.loads(value)

    class BaseSettings:
        def __init__(self):
            for field, kind in self.__annotations__.items():
                value = os.environ.get((self.env_prefix + field).upper())
                if value is None:
                    continue
                try:
                    setattr(self, field, kind(value) if kind in (int, str) else decode_complex_value(value))
                except ValueError as e:
                    raise SettingsError(
                        f'error parsing value for field "{field}" from source "EnvSettingsSource"'
                    ) from e
  main.py: |
    import pydantic_settings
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

    class Settings(pydantic_settings.BaseSettings):
        env_prefix = "bookings_"
        log_level: str = "INFO"
        max_party: int = 8
        cors_origins: list[str] = []

    settings = Settings()
    origins = settings.cors_origins
    assert isinstance(origins, list), "cors_origins: Input should be a valid list"
    print("INFO:     Application startup complete.")

    class Handler(Base):
        def do_GET(self):
            origin = self.headers.get("Origin", "")
            allowed = origin in origins or "*" in origins
            self.reply(200, "14 tables", {"Access-Control-Allow-Origin": origin} if allowed else {})

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
