"""Faults whose cause no edit of the sources reaches."""

import pytest
from incidents import crashing, deployment, env, fix_by_code, service

STORE = [deployment("store"), service("store")]
CLIENT = deployment(env=env(STORE="http://store/ropes"))


@pytest.mark.parametrize(
    ("log", "fault"),
    [
        ("error: schema version 12 is dirty", "stored-data"),
        ("error: the yard says 402 Payment Required", "dependency-refuses"),
        ("error: x509: certificate is not yet valid", "dependency-refuses"),
    ],
)
def test_the_log_places_the_cause_elsewhere(log, fault, tmp_path):
    result = fix_by_code(tmp_path, [deployment()], crashing(log))
    assert (result.outcome, result.findings[0].fault, result.diff) == ("abstained", fault, "")


def test_a_server_in_trouble_is_its_owners_only_if_the_sources_lack_it(tmp_path):
    evidence = crashing("error: the store says it is in maintenance")
    assert fix_by_code(tmp_path, [CLIENT, *STORE], evidence).outcome == "unresolved"
    result = fix_by_code(tmp_path, [CLIENT], evidence | {"objects": [*evidence["objects"], *STORE]})
    assert (result.outcome, result.findings[0].fault) == ("abstained", "dependency-down")
