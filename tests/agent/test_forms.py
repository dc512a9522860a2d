"""Values that the API server refuses for their form."""

import pytest
from incidents import added_lines, config_map, deployment, fix_by_code, objects_in, service


def cron_job(schedule):
    template = deployment(pod={"restartPolicy": "Never"})["spec"]["template"]
    spec = {"schedule": schedule, "jobTemplate": {"spec": {"template": template}}}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "hoist"}, "spec": spec}


def with_volume(name, **source):
    volumes = {"volumes": [{"name": name, "configMap": {"name": "files", **source}}]}
    return [deployment(pod=volumes, volumeMounts=[{"name": name, "mountPath": "/files"}]), config_map("files", {})]


def recreated():
    workload = deployment()
    workload["spec"]["strategy"] = {"type": "Recreate", "rollingUpdate": {"maxSurge": 1}}
    return workload


FORMS = {
    "a volume's name, with its mount": (with_volume("rope_data"), ["- name: rope-data"] * 2),
    "a name in camel case": ([deployment(), service("ropeStore", "hoist")], ["name: rope-store"]),
    "a mode without its zero": (with_volume("files", defaultMode=755), ["defaultMode: 493"]),
    "a threshold with one value": (
        [deployment(livenessProbe={"tcpSocket": {"port": 80}, "successThreshold": 3})],
        ["successThreshold: 1"],
    ),
    "a schedule with seconds": ([cron_job("0 15 3 * * ?")], ["schedule: 15 3 * * ?"]),
    "a Sunday at 7": ([cron_job("0 3 * * 5-7")], ["schedule: 0 3 * * 5-6,0"]),
    "a rolling update that is not one": ([recreated()], []),
}


@pytest.mark.parametrize(("manifests", "lines"), FORMS.values(), ids=FORMS)
def test_the_value_keeps_its_meaning(manifests, lines, tmp_path):
    result = fix_by_code(tmp_path, manifests)
    assert (result.outcome, added_lines(result)) == ("fixed", lines)


@pytest.mark.parametrize("schedule", ["*/20 * * * * *", "0 0 3 ? * 2", "0 3 * *"])
def test_a_schedule_that_has_no_one_meaning_is_left_alone(schedule, tmp_path):
    assert fix_by_code(tmp_path, [cron_job(schedule)]).outcome == "unresolved"


def test_plain_text_moves_to_string_data_and_is_not_shown(tmp_path):
    secret = config_map("keys", {"user": "admin123", "password": "s3same-seed!", "pin": "NDcxMQ=="}, "Secret")
    result = fix_by_code(tmp_path, [secret], write=True)
    [mended] = objects_in(tmp_path)
    assert mended["data"] == {"pin": "NDcxMQ=="}
    assert mended["stringData"] == {"user": "admin123", "password": "s3same-seed!"}
    assert "s3same" not in str((result.redacted_diff, result.attempts, result.findings))


@pytest.mark.parametrize("value", ["c2VzYW1lLXNlZWQ", "q83v" * 12 + "q"])
def test_a_damaged_encoding_is_not_taken_for_text(value, tmp_path):
    assert fix_by_code(tmp_path, [config_map("keys", {"key": value}, "Secret")]).diff == ""


@pytest.mark.parametrize("unfilled", [config_map("keys", {"key": "${ROPE_KEY}"}, "Secret"), config_map("${APP}", {})])
def test_a_placeholder_is_not_made_valid(unfilled, tmp_path):
    assert fix_by_code(tmp_path, [unfilled]).diff == ""
