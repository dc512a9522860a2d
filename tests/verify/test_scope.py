"""A run keeps to the object that was reported."""

from incidents import added_lines, config_map, deployment, env, fix_by_code, service

OPTIONS = config_map("options", {"time-zone": "UTC"})


def misreading(name, **more):
    reference = {"name": "ZONE", "valueFrom": {"configMapKeyRef": {"name": "options", "key": "timezone"}}}
    return deployment(name, env=[reference, *env(**more)])


def test_another_workloads_fault_is_named_and_left_alone(tmp_path):
    result = fix_by_code(tmp_path, [OPTIONS, misreading("hoist"), misreading("winch")], {"target": "deploy/hoist"})
    assert (result.outcome, [each.target for each in result.findings]) == ("fixed", ["Deployment/hoist"])
    assert added_lines(result) == ["key: time-zone"]
    assert result.notes == ("Also in trouble, and left alone: Deployment/winch.",)


def test_a_fault_in_what_the_target_calls_is_mended(tmp_path):
    manifests = [OPTIONS, misreading("hoist", URL="http://winch"), misreading("winch"), service("winch")]
    result = fix_by_code(tmp_path, manifests, {"target": "deploy/hoist"})
    assert {each.target for each in result.findings} == {"Deployment/hoist", "Deployment/winch"}


def test_a_target_with_nothing_wrong_may_be_the_reporters_mistake(tmp_path):
    result = fix_by_code(tmp_path, [OPTIONS, deployment("hoist"), misreading("winch")], {"target": "deploy/hoist"})
    assert (result.outcome, [each.target for each in result.findings]) == ("fixed", ["Deployment/winch"])
