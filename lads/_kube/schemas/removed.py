"""API versions that Kubernetes no longer serves."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Removal:
    """`successor` is None where nothing took its place."""

    release: str
    successor: str | None
    note: str = ""


_WORKLOADS = "Deployment DaemonSet ReplicaSet"
_APPS = Removal("1.16", "apps/v1", "spec.selector is required, and rollbackTo and templateGeneration are gone")
_INGRESS = Removal(
    "1.22",
    "networking.k8s.io/v1",
    "serviceName and servicePort become service.name and service.port.number or .name, "
    "spec.backend becomes spec.defaultBackend, and each path needs a pathType",
)
_POD_SECURITY = "use Pod Security Admission labels on the namespace"
_RBAC = "Role ClusterRole RoleBinding ClusterRoleBinding"
_FLOW = "FlowSchema PriorityLevelConfiguration"
_FLOW_V1 = "flowcontrol.apiserver.k8s.io/v1"
_SHARES = "assuredConcurrencyShares becomes nominalConcurrencyShares"

_REMOVED: dict[str, dict[str, Removal]] = {
    "extensions/v1beta1": {
        _WORKLOADS: _APPS,
        "Ingress": _INGRESS,
        "NetworkPolicy": Removal("1.16", "networking.k8s.io/v1"),
        "PodSecurityPolicy": Removal("1.16", None, _POD_SECURITY),
    },
    "apps/v1beta1": {"Deployment StatefulSet": _APPS},
    "apps/v1beta2": {f"{_WORKLOADS} StatefulSet": Removal("1.16", "apps/v1")},
    "admissionregistration.k8s.io/v1beta1": {
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration": Removal(
            "1.22",
            "admissionregistration.k8s.io/v1",
            "sideEffects and admissionReviewVersions are required, and failurePolicy defaults to Fail",
        )
    },
    "apiextensions.k8s.io/v1beta1": {
        "CustomResourceDefinition": Removal(
            "1.22", "apiextensions.k8s.io/v1", "each entry of spec.versions needs its own structural schema"
        )
    },
    "apiregistration.k8s.io/v1beta1": {"APIService": Removal("1.22", "apiregistration.k8s.io/v1")},
    "autoscaling/v2beta1": {
        "HorizontalPodAutoscaler": Removal(
            "1.25", "autoscaling/v2", "targetAverageUtilization and its like move under target, with a type"
        )
    },
    "autoscaling/v2beta2": {"HorizontalPodAutoscaler": Removal("1.26", "autoscaling/v2")},
    "batch/v1beta1": {"CronJob": Removal("1.25", "batch/v1")},
    "batch/v2alpha1": {"CronJob": Removal("1.21", "batch/v1")},
    "certificates.k8s.io/v1beta1": {
        "CertificateSigningRequest": Removal("1.22", "certificates.k8s.io/v1", "signerName and usages are required")
    },
    "coordination.k8s.io/v1beta1": {"Lease": Removal("1.22", "coordination.k8s.io/v1")},
    "discovery.k8s.io/v1beta1": {
        "EndpointSlice": Removal("1.25", "discovery.k8s.io/v1", "topology becomes nodeName and zone")
    },
    "events.k8s.io/v1beta1": {"Event": Removal("1.25", "events.k8s.io/v1", "eventTime is required")},
    "flowcontrol.apiserver.k8s.io/v1beta1": {_FLOW: Removal("1.26", _FLOW_V1, _SHARES)},
    "flowcontrol.apiserver.k8s.io/v1beta2": {_FLOW: Removal("1.29", _FLOW_V1, _SHARES)},
    "flowcontrol.apiserver.k8s.io/v1beta3": {_FLOW: Removal("1.32", _FLOW_V1)},
    "networking.k8s.io/v1beta1": {"Ingress": _INGRESS, "IngressClass": Removal("1.22", "networking.k8s.io/v1")},
    "node.k8s.io/v1beta1": {"RuntimeClass": Removal("1.25", "node.k8s.io/v1")},
    "policy/v1beta1": {
        "PodDisruptionBudget": Removal("1.25", "policy/v1", "an empty selector now selects every pod"),
        "PodSecurityPolicy": Removal("1.25", None, _POD_SECURITY),
    },
    "rbac.authorization.k8s.io/v1beta1": {_RBAC: Removal("1.22", "rbac.authorization.k8s.io/v1")},
    "scheduling.k8s.io/v1beta1": {"PriorityClass": Removal("1.22", "scheduling.k8s.io/v1")},
    "storage.k8s.io/v1beta1": {
        "CSIDriver CSINode StorageClass VolumeAttachment": Removal("1.22", "storage.k8s.io/v1"),
        "CSIStorageCapacity": Removal("1.27", "storage.k8s.io/v1"),
    },
}


def removal_of(api_version: str, kind: str) -> Removal | None:
    return next((removal for kinds, removal in _REMOVED.get(api_version, {}).items() if kind in kinds.split()), None)
