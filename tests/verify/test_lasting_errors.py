"""Pods that are Ready, and go on logging that their work fails."""

from incidents import NAMESPACE, deployment, env, fix_by_code, pod, service

from lads._rules.diagnose import lasting_symptom
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Log, Observation
from lads._values.objects import Ref, Resource
from lads._verify.comparison import after_the_edit, before_the_edit, may_recur

HOIST = Ref("Deployment", "hoist", NAMESPACE)
ERROR = "the yard answered HTTP 422"
QUIET = Finding(HOIST, "logs-errors", "", (f"log: {ERROR}",), symptoms=(lasting_symptom(HOIST, "main"),))
CRASH = Finding(HOIST, "crashing", "")


def logged(text):
    return Log("hoist-5f7-x", "main", text)


def run(late, whole=None, lacked=()):
    objects = (Resource(Ref("Pod", "hoist-5f7-x", NAMESPACE), pod(ready=True)),)
    return Observation((), Evidence(objects, logs=(logged(whole or late),)), lacked, late_logs=(logged(late),))


def is_still_failing(observation, finding, earlier=""):
    return bool(after_the_edit(observation, finding, [logged(earlier)], {HOIST}).symptoms)


def test_a_ready_pod_whose_work_keeps_failing_is_not_healthy(tmp_path):
    def outcome(log):
        evidence = {
            "description": "Nothing is hoisted.",
            "objects": [pod(ready=True)],
            "logs": {"hoist-5f7-x/main": log},
        }
        return fix_by_code(tmp_path, [deployment()], evidence).outcome

    assert outcome(f"{ERROR}\n" * 4) == "unresolved"
    assert outcome(f"{ERROR}\n" * 4 + "hoisted\n" * 4) == "abstained"


def reported(folder, manifests, log, whose="hoist", others=()):
    objects = [pod(ready=True), pod("yard", ready=True), *others]
    evidence = {"description": "Nothing is hoisted.", "objects": objects, "logs": {f"{whose}-5f7-x/main": log * 4}}
    return fix_by_code(folder, manifests, evidence)


def test_any_refusal_that_a_caller_repeats_counts_and_a_warning_does_not(tmp_path):
    manifests = [deployment(env=env(YARD_HOST="yard")), deployment("yard"), service("yard")]
    assert reported(tmp_path, manifests, "crate 4: not allowed\n").outcome == "unresolved"
    assert reported(tmp_path, manifests, "warning: unknown option\n").outcome == "abstained"
    assert reported(tmp_path, manifests, "crate 4: not allowed\n", whose="yard").outcome == "abstained"


def test_a_server_is_not_healthy_while_another_teams_client_keeps_failing_on_it(tmp_path):
    client = deployment("yard", env=env(HOIST_HOST="hoist"))
    result = reported(tmp_path, [deployment(), service()], f"{ERROR}\n", whose="yard", others=[client])
    assert result.outcome == "unresolved"
    assert f"Deployment/yard, which calls it, logs: {ERROR}" in result.findings[0].evidence


def test_the_hang_ups_of_its_own_tcp_probe_are_no_fault(tmp_path):
    log = "error: greeting from 10.0.0.1:4000: EOF\n"
    assert reported(tmp_path, [deployment(readinessProbe={"tcpSocket": {"port": 70}})], log).outcome == "abstained"
    assert reported(tmp_path, [deployment()], log).outcome == "unresolved"


def test_a_run_reproduces_a_fault_that_only_a_log_shows():
    assert before_the_edit(run(ERROR), QUIET).symptoms
    assert not before_the_edit(run("hoisted"), QUIET).symptoms
    assert not before_the_edit(run(ERROR), CRASH).symptoms


def test_an_edit_that_trades_a_crash_for_errors_is_no_cure():
    assert is_still_failing(run(f"{ERROR}\n{ERROR}"), CRASH)
    assert not is_still_failing(run(f"{ERROR}\nhoisted"), CRASH)


def test_an_old_error_is_noise_unless_it_was_the_fault():
    assert not is_still_failing(run(f"{ERROR}\n{ERROR}"), CRASH, earlier=ERROR)
    assert is_still_failing(run(ERROR), QUIET, earlier=ERROR)


def test_a_call_that_the_trial_cannot_serve_is_not_held_against_the_edit():
    errors = "cannot connect to yard:80\n" * 2
    assert is_still_failing(run(errors), CRASH)
    assert not is_still_failing(run(errors, lacked=("The Service yard is not in the sources.",)), CRASH)


def test_silence_after_the_error_shows_nothing():
    assert may_recur(run("", whole=ERROR), QUIET)
    assert not may_recur(run("", whole=f"{ERROR}\nhoisted"), QUIET)
