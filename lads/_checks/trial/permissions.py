"""Asking the API server whether a service account may do something."""

import time
from collections.abc import Sequence

from lads._checks.trial.stage import OUTSIDE, Stage
from lads._values.checks import Access, Symptom
from lads._values.paths import lookup

# The authorizer learns of a new binding through a watch.
_CATCH_UP_SECONDS = 2


def review(stage: Stage, wanted: Sequence[Access]) -> tuple[list[Symptom], list[str]]:
    """A symptom for each access that is refused, and a phrase for each that is granted."""
    refused, granted = [], []
    ends = time.monotonic() + _CATCH_UP_SECONDS
    for access in wanted:
        while not (allowed := _is_allowed(stage, access)) and time.monotonic() < ends:
            time.sleep(stage.deadline.left(0.3))
        where = f"in {access.namespace}" if access.namespace else "at the cluster scope"
        action = f"{access.verb} {access.resource}{'.' if access.group else ''}{access.group} {where}"
        if allowed:
            granted.append(f"{access.account} may {action}")
        else:
            refused.append(Symptom(access.account, "forbidden", f"{access.account} cannot {action}"))
    return refused, granted


def _is_allowed(stage: Stage, access: Access) -> bool:
    """The cluster scope is asked about in a namespace that holds only what was cluster-wide."""
    names = stage.scratch.names
    home, target = names[access.account.namespace], names.get(access.namespace, names[OUTSIDE])
    resource, _, subresource = access.resource.partition("/")
    attributes = {"verb": access.verb, "group": access.group, "resource": resource, "subresource": subresource}
    question = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "LocalSubjectAccessReview",
        "metadata": {"namespace": target},
        "spec": {
            "user": f"system:serviceaccount:{home}:{access.account.name}",
            "groups": ["system:serviceaccounts", f"system:serviceaccounts:{home}", "system:authenticated"],
            "resourceAttributes": attributes | {"namespace": target, "name": access.object_name},
        },
    }
    return bool(lookup(stage.cluster.create(question), ("status", "allowed")))
