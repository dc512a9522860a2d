"""Roles and their bindings."""

from lads._verify.validation.part import Part, Rule, Violations, one_of, require

_RBAC = "rbac.authorization.k8s.io"


def _policy_rule(rule: Part) -> Violations:
    if rule.get("verbs") == []:
        yield from require(rule, "verbs")
    if rule.lacks("nonResourceURLs"):
        yield from require(rule, "apiGroups", why='(the core group is "")')
        yield from require(rule, "resources")


def _binding(binding: Part) -> Violations:
    cluster_wide = binding.resource.kind == "ClusterRoleBinding"
    if cluster_wide:
        yield from one_of(binding.at("roleRef", "kind"), ("ClusterRole",), "in a ClusterRoleBinding")
    for subject in binding.items("subjects"):
        if subject.text("kind") in ("User", "Group"):
            yield from one_of(subject.at("apiGroup"), (_RBAC,))
        elif subject.text("kind") == "ServiceAccount":
            if subject.text("apiGroup"):
                yield subject.at("apiGroup").violation("bad-enum", "must be empty for a ServiceAccount", ("",))
            if cluster_wide:
                yield from require(subject, "namespace", why="in a ClusterRoleBinding")


RULES: dict[str, Rule] = {"ClusterRoleBinding": _binding, "PolicyRule": _policy_rule, "RoleBinding": _binding}
