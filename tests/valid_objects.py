"""Valid objects, for tests to break in one place."""

from lads._values.edits import Edit, ObjectField, edited
from lads._values.objects import ABSENT, Resource

POD = ("spec", "template", "spec")
MAIN = (*POD, "containers", 0)


def _object(api_version, kind, **fields):
    return Resource.of({"apiVersion": api_version, "kind": kind, "metadata": {"name": "sample"}, **fields})


def changed(resource, path, value):
    edit = Edit("remove" if value is ABSENT else "set", ObjectField(resource.ref, path), value)
    return Resource.of(edited(resource.body, path, edit))


_CONTAINER = {
    "name": "main",
    "image": "example.com/sample:1",
    "ports": [{"name": "http", "containerPort": 8080}],
    "env": [{"name": "MODE", "value": "fast"}],
    "resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": 0.7, "memory": "64Mi"}},
    "livenessProbe": {"httpGet": {"port": "http"}},
    "volumeMounts": [{"name": "settings", "mountPath": "/etc/sample"}],
}
_POD = {"containers": [_CONTAINER], "volumes": [{"name": "settings", "configMap": {"name": "sample"}}]}
_CONTROLLER = {
    "selector": {"matchLabels": {"app": "sample"}},
    "template": {"metadata": {"labels": {"app": "sample"}}, "spec": _POD},
}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_JOB = {"template": {"spec": _POD | {"restartPolicy": "Never"}}}
_BACKEND = {"service": {"name": "sample", "port": {"number": 80}}}
_RBAC = "rbac.authorization.k8s.io/v1"

DEPLOYMENT = _object("apps/v1", "Deployment", spec=_CONTROLLER)
STATEFUL_SET = _object(
    "apps/v1",
    "StatefulSet",
    spec=_CONTROLLER | {"volumeClaimTemplates": [{"metadata": {"name": "disk"}, "spec": _CLAIM}]},
)
JOB = _object("batch/v1", "Job", spec=_JOB)
CRON_JOB = _object("batch/v1", "CronJob", spec={"schedule": "*/5 * * * *", "jobTemplate": {"spec": _JOB}})
SERVICE = _object("v1", "Service", spec={"ports": [{"name": "a", "port": 80}, {"name": "b", "port": 81}]})
INGRESS = _object(
    "networking.k8s.io/v1",
    "Ingress",
    spec={"rules": [{"http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": _BACKEND}]}}]},
)
SECRET = _object("v1", "Secret", data={"key": "c2FtcGxl"})
CONFIG_MAP = _object("v1", "ConfigMap", data={"key": "sample"})
CLAIM = _object("v1", "PersistentVolumeClaim", spec=_CLAIM)
BUDGET = _object("policy/v1", "PodDisruptionBudget", spec={"minAvailable": 1})
AUTOSCALER = _object(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    spec={
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "sample"},
        "minReplicas": 2,
        "maxReplicas": 3,
    },
)
ROLE = _object(_RBAC, "Role", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
BINDING = _object(
    _RBAC,
    "ClusterRoleBinding",
    roleRef={"kind": "ClusterRole", "name": "view"},
    subjects=[{"kind": "ServiceAccount", "name": "sample", "namespace": "default"}],
)
ALL = (
    DEPLOYMENT,
    STATEFUL_SET,
    JOB,
    CRON_JOB,
    SERVICE,
    INGRESS,
    SECRET,
    CONFIG_MAP,
    CLAIM,
    BUDGET,
    AUTOSCALER,
    ROLE,
    BINDING,
)

_WIDGET_SPEC = {
    "type": "object",
    "required": ["size", "colour"],
    "properties": {
        "size": {"type": "integer", "description": "How large it is."},
        "colour": {"type": "string", "enum": ["red", "blue"], "default": "red"},
        "port": {"x-kubernetes-int-or-string": True},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    },
}
CRD = _object(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    spec={
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": _WIDGET_SPEC}}},
            }
        ],
    },
)
WIDGET = _object("example.com/v1", "Widget", spec={"size": 1, "port": "http", "extra": {"anything": [1]}})
