"""The request that a trial sends through a Service."""

import pytest

from lads._checks.trial.probe import targets_of
from lads._values.objects import Resource
from tests.incidents import deployment, service


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([], "10.96.0.7"),
        ([{"name": "Accept", "value": "text"}, {"name": "host", "value": "hoist.example:80"}], "hoist.example:80"),
        ([{"name": "Host", "value": "hoist.example\r\nCookie: a"}], "10.96.0.7"),
    ],
)
def test_it_names_the_host_that_the_pods_own_probe_names(headers, expected):
    probe = {"httpGet": {"path": "/up", "port": 8000, "httpHeaders": headers}}
    body = service(targetPort=8000, protocol="TCP")
    body["spec"]["clusterIP"] = "10.96.0.7"
    created = Resource.of(body)
    [target] = targets_of(created.ref, created, [Resource.of(deployment(readinessProbe=probe))])
    assert (target.host, target.path, target.host_header) == ("10.96.0.7", "/up", expected)
