"""Measures lads against its speed targets, and prints a Markdown table. It exits 1 if one is missed.

    python -m scripts.measure_speed [--log LOG]

The two targets that need a real model are read from the log of `lads bench run --arm lads,plain --no-cache`.
Everywhere else a scripted server stands in for the model, since the model's own cost is not what is measured.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.incidents import correction
from tests.model_server import scripted_model

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "missing-key"
LADS = (sys.executable, "-m", "lads")
THINKING_SECONDS = 12

Line = tuple[str, str, str, bool]
"""What was measured, its target, the figure, and whether the target is met."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    processor_seconds: float
    megabytes: float


def cost_of(*argv: object, runs: int = 1, exits: tuple[int, ...] = (0,)) -> Cost:
    """The fastest of some runs, which is the one that other programs disturbed least."""
    costs = []
    for _ in range(runs):
        with tempfile.TemporaryFile() as output:
            started = time.monotonic()
            process = subprocess.Popen(list(map(str, argv)), stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in exits:
                output.seek(0)
                sys.exit(f"{argv} ended with {process.returncode}:\n{output.read().decode()[-2000:]}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        costs.append(Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak))
    return min(costs, key=lambda cost: cost.seconds)


def fix(incident: Path, *flags: object, runs: int = 1, exits: tuple[int, ...] = (0,)) -> Cost:
    return cost_of(*LADS, "fix", "--incident", incident, *flags, runs=runs, exits=exits)


def times(what: str, cost: Cost, base: Cost, limit: int) -> Line:
    factor, busy = cost.seconds / base.seconds, cost.processor_seconds / base.processor_seconds
    figure = f"{factor:.1f} times: {cost.seconds:.2f} s against {base.seconds:.2f} s ({busy:.1f} times the CPU time)"
    return what, f"at most {limit} times", figure, factor <= limit


def start_up() -> Iterator[Line]:
    imports = cost_of(sys.executable, "-c", "import typer, pydantic, ruamel.yaml", runs=7)
    yield times(
        "`lads --help`, against importing typer, pydantic and ruamel.yaml", cost_of(*LADS, "--help", runs=5), imports, 3
    )
    static = fix(EXAMPLE / "incident.json", "--verify=static", runs=3)
    yield times("a static fix with no model, against the same", static, imports, 10)


def repository(folder: Path, count: int) -> Path:
    """The example's fault, among `count` files that each hold a ConfigMap and a Deployment."""
    broken = (EXAMPLE / "ferry-times.yaml").read_text()
    for index in range(count):
        file = folder / "repo" / f"team-{index % 50}" / f"app-{index}.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            broken.replace("ferry-times", f"app-{index}").replace("time_zone", "time-zone") if index else broken
        )
    incident = json.loads((EXAMPLE / "incident.json").read_text()) | {"manifests": ["repo"]}
    (folder / "incident.json").write_text(json.dumps(incident))
    return folder / "incident.json"


def scaling(scratch: Path) -> Iterator[Line]:
    small, large = (fix(repository(scratch / str(count), count), "--verify=static") for count in (500, 5000))
    yield times("time for 5,000 manifests, against 500", large, small, 12)
    factor = large.megabytes / small.megabytes
    figure = f"{factor:.1f} times: {large.megabytes:.0f} MB against {small.megabytes:.0f} MB"
    yield "memory for 5,000 manifests, against 500", "at most 12 times", figure, factor <= 12


def memory(scratch: Path) -> Iterator[Line]:
    """With a fault that no rule knows, so that the docs are searched and the embedding model is loaded."""
    status = {"name": "web", "restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    metadata = {
        "name": "app-1-x",
        "labels": {"app": "app-1"},
        "ownerReferences": [{"kind": "Deployment", "name": "app-1"}],
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": {"containerStatuses": [status]}}
    incident = repository(scratch / "unknown", 2)
    evidence = {"objects": [pod], "logs": {"app-1-x/web": "fatal: the value of TZ is not supported"}}
    incident.write_text(json.dumps({"manifests": ["repo/team-1"], **evidence}))
    with scripted_model(["no answer"]) as server:
        cost = fix(incident, "--verify=static", "--max-attempts=1", f"--base-url={server.url}", exits=(1,))
    if not server.requests:
        sys.exit("the incident that measures memory did not reach the model")
    yield (
        "peak memory with retrieval, without the model",
        "under 500 MB",
        f"{cost.megabytes:.0f} MB",
        cost.megabytes < 500,
    )


def overlap() -> Iterator[Line]:
    def slow_answer(request: dict) -> dict:
        time.sleep(THINKING_SECONDS)
        return correction(("key: ", "time-zone"))(request)

    incident = EXAMPLE / "incident.json"
    alone = fix(incident, "--verify=api").seconds - fix(incident, "--verify=static").seconds
    with scripted_model([slow_answer] * 2) as server:
        static, api = (
            fix(incident, f"--verify={level}", "--no-candidates", f"--base-url={server.url}").seconds
            for level in ("static", "api")
        )
    figure = f"{api - static:.1f} s, against {alone:.1f} s with no model"
    yield (
        f"wait for the control plane, with a model that takes {THINKING_SECONDS} s",
        "less",
        figure,
        api - static < alone,
    )


def from_log(log: Path) -> Iterator[Line]:
    from lads._bench.log import read_run
    from lads._bench.metrics import MetricsRow, rows_of

    rows = {(row.suite, row.model, row.arm): row for row in rows_of(read_run([log]))}
    for (suite, model, arm), row in rows.items():
        if arm in ("lads", "no-candidates") and (tokens := row.metrics["uncached tokens"]):
            what = f"median uncached tokens of the {tokens.cases} incidents that asked the model ({row.title})"
            yield what, "at most 1,500", f"{tokens.value:,.0f}", tokens.value <= 1500
        if arm == "lads" and (plain := rows.get((suite, model, "plain"))):
            both = {each.case for each in row.answered} & {each.case for each in plain.answered}
            pair = [
                MetricsRow(suite, model, side.arm, [each for each in side.answered if each.case in both])
                for side in (row, plain)
            ]
            if any(each.seconds is None for side in pair for each in side.records):
                sys.exit(f"{log} holds replayed replies, which are not timed. Run it with --no-cache")
            ours, theirs = (side.verdicts["right"] for side in pair)
            our_time, their_time = (sum(each.seconds for each in side.records) for side in pair)
            figure = f"{ours} of {len(both)} right in {our_time:.0f} s, against {theirs} in {their_time:.0f} s"
            is_met = ours > theirs and 5 * our_time * theirs <= their_time * ours
            yield (
                f"seconds a right answer, against the plain baseline ({model})",
                "a fifth, and more right",
                figure,
                is_met,
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--only", choices=["start-up", "memory", "scaling", "overlap", "log"], action="append")
    options, missed = parser.parse_args(), False
    print("| what | target | measured | met |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        parts = {"start-up": start_up(), "memory": memory(Path(scratch)), "scaling": scaling(Path(scratch))}
        parts |= {"overlap": overlap(), "log": from_log(options.log) if options.log else iter(())}
        for what, target, figure, is_met in (line for name in options.only or parts for line in parts[name]):
            print(f"| {what} | {target} | {figure} | {'yes' if is_met else 'no'} |", flush=True)
            missed |= not is_met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
