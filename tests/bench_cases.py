"""Small cases for the tests of the benchmark, and the command run in this process."""

import json
from dataclasses import dataclass

from incidents import NAMESPACE, deployment, env
from typer.testing import CliRunner

from lads._bench.log import read_run
from lads._cli.main import app
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import LadsError

BROKEN = to_yaml(deployment(env=env(LANES=3)))
FIXED = to_yaml(deployment(env=env(LANES="3")))
LANES = "Deployment/hoist:*.env.LANES.value"


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))
    return folder


def write_case(folder, repo=None, fixed=None, incident=None, more=None, **label):
    """By default, an env value that is a number, which code can mend."""
    label = {"group": "routine", "expect": "fix", "namespace": NAMESPACE, "may_change": [LANES], **label}
    sources = {"namespace": label["namespace"], "manifests": label.get("manifests", ["repo"])}
    write_files(folder / "repo", repo or {"app.yaml": BROKEN})
    write_files(folder / "fixed", fixed or {"app.yaml": FIXED})
    return write_files(folder, {"case.json": label, "incident.json": {**sources, **(incident or {})}, **(more or {})})


def replacing(old=BROKEN, new=FIXED, name="repo/app.yaml"):
    return f"File: {name}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@dataclass
class Done:
    code: int
    out: str
    errors: str


def lads(*words, **variables):
    done = CliRunner().invoke(app, list(map(str, words)), env=variables)
    if isinstance(done.exception, LadsError):
        return Done(done.exception.exit_code, done.stdout, f"{done.stderr}{done.exception}")
    if done.exception and not isinstance(done.exception, SystemExit):
        raise done.exception
    return Done(done.exit_code, done.stdout, done.stderr)


def run(suite, log, *flags, **variables):
    """The command's end, and the records that are then in the log. Replies are cached only if a test asks."""
    done = lads("bench", "run", suite, "--log", log, "--verify", "static", "--no-cache", *flags, **variables)
    return done, read_run([log]).records if log.exists() and '"record"' in log.read_text() else []
