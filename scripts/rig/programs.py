"""Images of the servers that the benchmark's cases run. The tests need none of them.

Debian's packages are unpacked and never installed, so no service starts on this machine.
"""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lads._clients import programs
from scripts.rig import images, install
from scripts.rig.layout import SYSTEM_PATH, Rig
from scripts.rig.registry import Files, Registry

_PACKAGES = (
    "apache2-bin", "caddy", "haproxy", "memcached", "mosquitto", "mosquitto-clients", "nats-server", "pgbouncer",
    "postgresql-15", "postgresql-client-15", "prometheus-alertmanager",
)  # fmt: skip
_POSTGRES = "/usr/lib/postgresql/15"
_APACHE = "/usr/local/apache2"
_START_POSTGRES = """\
#!/bin/sh -e
if [ "$(id -u)" = 0 ]; then
    chown -R postgres "$PGDATA"
    exec /usr/bin/setpriv --reuid=postgres --regid=postgres --clear-groups "$0" "$@"
fi
[ "$1" != postgres ] || shift
if [ ! -e "$PGDATA/PG_VERSION" ]; then
    owner=${POSTGRES_USER:-postgres}
    database=${POSTGRES_DB:-$owner}
    echo "${POSTGRES_PASSWORD:?}" | initdb -N -U "$owner" --pwfile /dev/stdin
    echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
    pg_ctl start -o "$* -h ''"
    [ "$database" = postgres ] || createdb -U "$owner" "$database"
    for step in /docker-entrypoint-initdb.d/*; do
        case $step in
            *.sh) sh -e "$step" ;;
            *.sql) psql -U "$owner" -d "$database" -f "$step" ;;
        esac
    done
    pg_ctl stop
fi
exec postgres "$@"
"""


@dataclass(frozen=True)
class _Image:
    """`content` gives the source of each file or folder. `account` is the user that the server drops to."""

    name: str
    tags: str
    content: Mapping[str, Path]
    settings: Mapping[str, object]
    account: str = "daemon"
    writable: tuple[str, ...] = ()
    texts: Mapping[str, str] = field(default_factory=dict)


def add(rig: Rig) -> None:
    """A rig that is up sees them at once."""
    registry = Registry(images.built(rig))
    base = registry.layer(images.busybox())
    with tempfile.TemporaryDirectory() as folder:
        rig.cache.progress("Unpacking the servers' Debian packages")
        root = _unpacked(Path(folder))
        for image in (*_from_debian(root), *_from_conda(rig)):
            rig.cache.progress(f"Building {image.name}")
            registry.image(image.name, image.tags, [base, registry.layer(_files(image, root))], **image.settings)


def _from_debian(root: Path) -> list[_Image]:
    def tools(*paths: str) -> dict[str, Path]:
        return {f"/usr/bin/{Path(path).name}": root / "usr" / path for path in paths}

    def same(*paths: str) -> dict[str, Path]:
        return {path: root / path[1:] if (root / path[1:]).exists() else Path(path) for path in paths}

    database = same(_POSTGRES, "/usr/share/postgresql/15", "/usr/share/zoneinfo", "/usr/bin/setpriv", "/usr/bin/locale")
    apache = {f"{_APACHE}/modules": root / "usr/lib/apache2/modules"} | same("/lib/x86_64-linux-gnu/libgcc_s.so.1")
    return [
        _Image(
            "library/postgres", "15", database,
            {"Entrypoint": ["/start"], "StopSignal": "SIGINT",
             "Env": [f"PATH={SYSTEM_PATH}:{_POSTGRES}/bin", "PGDATA=/var/lib/postgresql/data"]},
            "postgres", ("/var/lib/postgresql/data", "/var/run/postgresql"), {"/start": _START_POSTGRES},
        ),
        _Image(
            "edoburu/pgbouncer", "1.18.0", tools("sbin/pgbouncer"),
            {"Cmd": ["pgbouncer", "/etc/pgbouncer/pgbouncer.ini"], "User": "daemon"},
        ),
        _Image("library/memcached", "1.6", tools("bin/memcached"), {"Entrypoint": ["memcached"], "User": "daemon"}),
        _Image("library/nats", "2.9", tools("sbin/nats-server"), {"Entrypoint": ["nats-server"]}),
        _Image(
            "library/eclipse-mosquitto", "2.0",
            tools("sbin/mosquitto", "bin/mosquitto_passwd", "bin/mosquitto_pub", "bin/mosquitto_sub"),
            {"Cmd": ["mosquitto", "-c", "/mosquitto/config/mosquitto.conf"]}, "mosquitto",
        ),
        _Image(
            "library/haproxy", "2.6 2.6.12", tools("sbin/haproxy"),
            {"Cmd": ["haproxy", "-W", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"], "User": "daemon"},
        ),
        _Image("library/caddy", "2.6", tools("bin/caddy"), {"Cmd": ["caddy", "run"], "WorkingDir": "/etc/caddy"}),
        _Image(
            "library/httpd", "2.4", tools("sbin/apache2") | apache,
            {"Cmd": ["apache2", "-DFOREGROUND", "-d", _APACHE, "-f", "conf/httpd.conf", "-C", "PidFile /tmp/pid"]},
            "www-data", texts={f"{_APACHE}/htdocs/index.html": "<h1>It works!</h1>\n"},
        ),
        _Image(
            "prom/alertmanager", "v0.25.0",
            tools("bin/prometheus-alertmanager", "bin/amtool") | same("/usr/share/prometheus/alertmanager"),
            {"Entrypoint": ["prometheus-alertmanager"], "User": "nobody"}, writable=("/alertmanager",),
        ),
    ]  # fmt: skip


def _from_conda(rig: Rig) -> list[_Image]:
    def tools(folder: Path, *names: str) -> dict[str, Path]:
        return {f"/usr/bin/{name}": folder / name for name in names}

    node = install.kubernetes_programs(rig)
    prometheus = programs.install(rig.cache, "Prometheus", ["prometheus 2.34.*"])
    traefik = programs.install(rig.cache, "Traefik", ["traefik 2.11.*"])
    return [
        _Image("coreos/etcd", "v3.4.16", tools(node, "etcd", "etcdctl"), {"Cmd": ["etcd"]}),
        _Image("coredns/coredns", "1.8.4", tools(node, "coredns"), {"Entrypoint": ["coredns"]}),
        _Image("library/traefik", "v2.11", tools(traefik, "traefik"), {"Entrypoint": ["traefik"]}),
        _Image(
            "prom/prometheus", "v2.34.0", tools(prometheus, "prometheus"),
            {"Entrypoint": ["prometheus"], "User": "nobody"}, writable=("/prometheus",),
        ),
    ]  # fmt: skip


def _unpacked(folder: Path) -> Path:
    """The packages, and those of their dependencies that this machine lacks."""

    def output(*argv: str) -> str:
        return subprocess.check_output(argv, cwd=folder, text=True)

    lacking = re.findall(r"(?m)^Inst (\S+)", output("apt-get", "-s", "--no-install-recommends", "install", *_PACKAGES))
    output("apt-get", "-qq", "download", *{*_PACKAGES, *lacking})
    for package in folder.glob("*.deb"):
        output("dpkg-deb", "--extract", package.name, "root")
    return folder / "root"


def _files(image: _Image, root: Path) -> Files:
    placed = {
        str(Path(place) / file.relative_to(source)): file
        for place, source in image.content.items()
        for file in (source, *source.rglob("*"))
        if file.is_file() and not re.search("bitcode|llvmjit", str(file))
    }
    code = [str(file) for file in placed.values() if file.suffix == ".so" or file.stat().st_mode & 0o100]
    environment = {"PATH": SYSTEM_PATH, "LD_LIBRARY_PATH": f"{root}/usr/lib/x86_64-linux-gnu"}
    listing = subprocess.run(["ldd", *code], env=environment, capture_output=True, text=True, check=False).stdout
    libraries = {f"/usr/lib/{Path(path).name}": Path(path) for path in re.findall(r"=> (/\S+)", listing)}
    users = {"root": 0, image.account: 999, "nobody": 65534}
    accounts = {
        "/etc/passwd": "".join(f"{name}:x:{number}:{number}::/tmp:/bin/sh\n" for name, number in users.items()),
        "/etc/group": "".join(f"{name}:x:{number}:\n" for name, number in users.items()),
    }
    return Files(
        copies=[Path("/lib64/ld-linux-x86-64.so.2")],
        placed=libraries | placed,
        texts={**accounts, **image.texts},
        folders=dict.fromkeys(image.writable, 0o777),
    )
