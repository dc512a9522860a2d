"""Stand-ins for well-known images, built from this machine's Debian packages.

Every tag of an image holds the same program, and none has the upstream entrypoint script. Any other tag is not found.
"""

import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from lads._clients.cache import bundled
from lads._sources.yaml_documents import load_documents
from scripts.rig.layout import Rig
from scripts.rig.registry import Files, Layer, Registry

_USERS = {"root": 0, "nginx": 101, "nobody": 65534}
_NGINX_FILES = {
    "/etc/nginx/nginx.conf": """\
user nginx;
worker_processes 1;
pid /var/run/nginx.pid;
error_log stderr notice;
events {}
http {
    access_log /dev/stdout;
    include /etc/nginx/conf.d/*.conf;
}
""",
    "/etc/nginx/conf.d/default.conf": "server {\n    listen 80;\n    root /usr/share/nginx/html;\n}\n",
    "/usr/share/nginx/html/index.html": "<h1>Welcome to nginx!</h1>\n",
}


def built(rig: Rig) -> Path:
    """The registry's folder. It is named for this file's content, so a change here builds it anew."""
    folder = rig.cache.folder("images") / hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    with rig.cache.lock("images"):
        if not folder.exists():
            rig.cache.progress("Building the stand-in images")
            unfinished = folder.with_suffix(".part")
            shutil.rmtree(unfinished, ignore_errors=True)
            _build(Registry(unfinished))
            unfinished.rename(folder)
    return folder


def _build(registry: Registry) -> None:
    base = registry.layer(busybox())

    def on_base(files: Files) -> list[Layer]:
        return [base, registry.layer(files)]

    registry.image("library/busybox", "latest stable 1.28 1.35 1.36 1.36.1 1.37", [base], Cmd=["sh"])
    registry.image("library/alpine", "latest 3 3.19 3.20", [base], Cmd=["sh"])
    registry.image("library/pause", "local", [base], Entrypoint=["sleep", "2147483647"], User="65535:65535")

    folders = dict.fromkeys(("/var/lib/nginx", "/var/log/nginx"), 0o755)
    registry.image(
        "library/nginx",
        "latest stable alpine 1.14.2 1.27-alpine " + " ".join(f"1.{minor}" for minor in range(19, 30)),
        on_base(Files(_with_libraries("/usr/sbin/nginx"), _NGINX_FILES, folders=folders)),
        Cmd=["nginx", "-g", "daemon off;"],
        StopSignal="SIGQUIT",
        ExposedPorts={"80/tcp": {}},
    )
    # redis-check-rdb is the server under another name, and comes in a package that starts no service.
    redis = _with_libraries(*(f"/usr/bin/redis-{name}" for name in ("check-rdb", "cli", "benchmark")))
    registry.image(
        "library/redis",
        "latest alpine 7 7.0 7.2 7.4 7-alpine",
        on_base(Files(redis, links={"/usr/bin/redis-server": "redis-check-rdb"}, folders={"/data": 0o777})),
        Cmd=["redis-server", "--protected-mode", "no"],
        WorkingDir="/data",
        ExposedPorts={"6379/tcp": {}},
    )
    curl, stress = (on_base(Files(_with_libraries(f"/usr/bin/{name}"))) for name in ("curl", "stress-ng"))
    registry.image("curlimages/curl", "latest 8.10.1", curl, Entrypoint=["curl"])
    registry.image("library/stress-ng", "latest", stress, Entrypoint=["stress-ng"], WorkingDir="/tmp")
    registry.image("library/python", "3.11 3.11-slim 3.12 3.12-slim", on_base(_python()), Cmd=["python3"])


def add_dask_and_ray(rig: Rig) -> None:
    """From their wheels, under the names that `lads generate` writes. A rig that is up sees them at once."""
    registry = Registry(built(rig))
    base = [registry.layer(busybox()), registry.layer(_python())]
    for system, wheel in (("dask", "dask[distributed]"), ("ray", "ray")):
        values = bundled("knowledge") / "intents" / "charts" / system / "values.yaml"
        image = load_documents(values.read_text(), values.name)[0]["image"]
        rig.cache.progress(f"Building {image['repository']}:{image['tag']}")
        with tempfile.TemporaryDirectory() as folder:
            where = ("--python", "/usr/bin/python3", "--target", folder, "--compile-bytecode")
            subprocess.run(["uv", "pip", "install", "--quiet", *where, f"{wheel}=={image['tag']}"], check=True)
            registry.image(image["repository"], image["tag"], [*base, registry.layer(_installed(Path(folder)))])


def _installed(wheels: Path) -> Files:
    """Ray starts its workers through bash."""
    compiled = [str(path) for path in wheels.rglob("*.so")]
    libraries = [path for path in _with_libraries("/bin/bash", *compiled) if not path.is_relative_to(wheels)]
    packages = f"/usr/local/lib/{Path('/usr/bin/python3').resolve().name}/dist-packages"
    return Files(libraries, trees={packages: wheels, "/usr/local/bin": wheels / "bin"})


def busybox() -> Files:
    applets = subprocess.check_output(["/bin/busybox", "--list"], text=True).split()
    homes = {name: "/" if number else f"/{name}" for name, number in _USERS.items()}
    return Files(
        copies=[Path("/bin/busybox")],
        texts={
            "/etc/passwd": "".join(f"{name}:x:{n}:{n}::{homes[name]}:/bin/sh\n" for name, n in _USERS.items()),
            "/etc/group": "root:x:0:\nnginx:x:101:\nnogroup:x:65534:\n",
        },
        links={f"/bin/{applet}": "busybox" for applet in applets if applet != "busybox"},
        folders={"/tmp": 0o1777, homes["root"]: 0o700, "/var/run": 0o755},
    )


def _python() -> Files:
    program = Path("/usr/bin/python3").resolve()
    everything = (path for path in Path("/usr/lib", program.name).rglob("*") if path.is_file())
    library = [
        path for path in everything if not any(part == "test" or part.startswith("config-") for part in path.parts)
    ]
    compiled = _with_libraries(str(program), *(str(path) for path in library if path.suffix == ".so"))
    return Files([*library, *compiled], links=dict.fromkeys(("/usr/bin/python3", "/usr/bin/python"), program.name))


def _with_libraries(*programs: str) -> list[Path]:
    listing = subprocess.run(["ldd", *programs], env={"PATH": "/usr/bin"}, capture_output=True, text=True, check=False)
    return [Path(name) for name in (*programs, *re.findall(r"(/\S+) \(0x", listing.stdout))]
