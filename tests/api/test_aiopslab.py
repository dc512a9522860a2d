"""The AIOpsLab agent. test_apply_rig.py has it answer the four tasks on a broken application."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from aiopslab_driver import drive, failed
from command_line import ROOT

from lads import InputError, ServiceError
from lads._clients.cluster import Cluster
from lads._deliver.apply.commands import ShellWriter
from lads._deliver.apply.plan import changes_between
from lads._evidence.redaction.redactor import Redactor
from lads._values.errors import EditError
from lads._values.objects import Resource
from lads.aiopslab import Agent

LADS = Path(sys.executable).with_name("lads")


def test_it_works_from_an_environment_with_none_of_lads_libraries():
    program = f"""
import asyncio, lads.aiopslab
agent = lads.aiopslab.Agent("unused", lads={str(LADS)!r})
agent.init_context("no task")
asyncio.run(agent.get_action(""))
"""
    done = subprocess.run([sys.executable, "-S", "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert "InputError: the problem's description must begin with its task" in done.stderr


def test_a_missing_lads_or_problem_is_named(tmp_path):
    agent = Agent("unused", lads=tmp_path / "absent")
    with pytest.raises(InputError, match="init_context"):
        asyncio.run(agent.get_action(""))
    with pytest.raises(ServiceError, match="absent` did not run"):
        drive(agent, "detection", "docks", {})


def test_with_no_fault_the_analysis_is_none_and_is_submitted_once(rig):
    cluster, namespace = Cluster.connect("rig", rig, writable=True), f"aiops-{os.getpid()}"
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    try:
        cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hours", "namespace": namespace}})
        agent = Agent("rig", kubeconfig=rig)
        assert drive(agent, "analysis", namespace, {}) == ([None], [])
    finally:
        cluster.delete("v1", "Namespace", namespace)
    with pytest.raises(ServiceError, match="did not take the answer: bad form"):
        asyncio.run(agent.get_action("bad form\nPlease take the next action"))


def test_a_refusal_comes_back_in_its_own_words():
    def shell(command):
        refusing = f"kubectl() {{ echo 'the quota is used up' >&2; return 1; }}; {command}"
        done = subprocess.run(["sh", "-c", refusing], capture_output=True, text=True)
        return failed(done) or done.stdout

    old, new = (
        Resource.of({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hours"}, "data": {"open": at}}, "a")
        for at in ("8", "9")
    )
    with pytest.raises(EditError, match="the quota is used up"):
        ShellWriter(shell).write(changes_between([old], [new], {old.ref}, Redactor()))
