"""The closed sets of values that the API server enforces and its published schemas leave out."""

_ACCESS_MODES = "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod"
_PROFILES = "RuntimeDefault Localhost Unconfined"
_PROTOCOLS = "TCP UDP SCTP"
_PULL_POLICIES = "Always IfNotPresent Never"
_EFFECTS = "NoSchedule PreferNoSchedule NoExecute"
_PREEMPTION = "PreemptLowerPriority Never"
_WEBHOOK = {"failurePolicy": "Fail Ignore", "matchPolicy": "Equivalent Exact", "sideEffects": "None NoneOnDryRun"}
_CONTAINER = {"imagePullPolicy": _PULL_POLICIES, "terminationMessagePolicy": "File FallbackToLogsOnError"}

# By definition and field. For a list, the values are those of its items.
_ENUMS = {
    "AppArmorProfile": {"type": _PROFILES},
    "Container": _CONTAINER | {"restartPolicy": "Always OnFailure Never"},
    "ContainerPort": {"protocol": _PROTOCOLS},
    "ContainerResizePolicy": {"resourceName": "cpu memory", "restartPolicy": "NotRequired RestartContainer"},
    "CronJobSpec": {"concurrencyPolicy": "Allow Forbid Replace"},
    "CustomResourceDefinitionSpec": {"scope": "Namespaced Cluster"},
    "DaemonSetUpdateStrategy": {"type": "RollingUpdate OnDelete"},
    "DeploymentStrategy": {"type": "RollingUpdate Recreate"},
    "EndpointPort": {"protocol": _PROTOCOLS},
    "EndpointSlice": {"addressType": "IPv4 IPv6 FQDN"},
    "EphemeralContainer": _CONTAINER,
    "HPAScalingPolicy": {"type": "Pods Percent"},
    "HPAScalingRules": {"selectPolicy": "Max Min Disabled"},
    "HTTPGetAction": {"scheme": "HTTP HTTPS"},
    "HTTPIngressPath": {"pathType": "Prefix Exact ImplementationSpecific"},
    "HostPathVolumeSource": {"type": "Directory DirectoryOrCreate File FileOrCreate Socket CharDevice BlockDevice"},
    "ImageVolumeSource": {"pullPolicy": _PULL_POLICIES},
    "JobSpec": {"completionMode": "NonIndexed Indexed", "podReplacementPolicy": "TerminatingOrFailed Failed"},
    "LabelSelectorRequirement": {"operator": "In NotIn Exists DoesNotExist"},
    "MetricSpec": {"type": "Resource ContainerResource Pods Object External"},
    "MetricTarget": {"type": "Utilization AverageValue Value"},
    "MutatingWebhook": _WEBHOOK | {"reinvocationPolicy": "Never IfNeeded"},
    "NetworkPolicyPort": {"protocol": _PROTOCOLS},
    "NetworkPolicySpec": {"policyTypes": "Ingress Egress"},
    "NodeSelectorRequirement": {"operator": "In NotIn Exists DoesNotExist Gt Lt"},
    "PersistentVolumeClaimSpec": {"accessModes": _ACCESS_MODES, "volumeMode": "Filesystem Block"},
    "PersistentVolumeSpec": {
        "accessModes": _ACCESS_MODES,
        "persistentVolumeReclaimPolicy": "Retain Delete Recycle",
        "volumeMode": "Filesystem Block",
    },
    "PodDisruptionBudgetSpec": {"unhealthyPodEvictionPolicy": "IfHealthyBudget AlwaysAllow"},
    "PodFailurePolicyOnExitCodesRequirement": {"operator": "In NotIn"},
    "PodFailurePolicyRule": {"action": "FailJob FailIndex Ignore Count"},
    "PodOS": {"name": "linux windows"},
    "PodSecurityContext": {"fsGroupChangePolicy": "Always OnRootMismatch", "supplementalGroupsPolicy": "Merge Strict"},
    "PodSpec": {
        "dnsPolicy": "ClusterFirst ClusterFirstWithHostNet Default None",
        "preemptionPolicy": _PREEMPTION,
        "restartPolicy": "Always OnFailure Never",
    },
    "PriorityClass": {"preemptionPolicy": _PREEMPTION},
    "RoleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role ClusterRole"},
    "RuleWithOperations": {"operations": "CREATE UPDATE DELETE CONNECT *", "scope": "Namespaced Cluster *"},
    "SeccompProfile": {"type": _PROFILES},
    "ServicePort": {"protocol": _PROTOCOLS},
    "ServiceSpec": {
        "externalTrafficPolicy": "Cluster Local",
        "internalTrafficPolicy": "Cluster Local",
        "ipFamilies": "IPv4 IPv6",
        "ipFamilyPolicy": "SingleStack PreferDualStack RequireDualStack",
        "sessionAffinity": "None ClientIP",
        "type": "ClusterIP NodePort LoadBalancer ExternalName",
    },
    "StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain Delete", "whenScaled": "Retain Delete"},
    "StatefulSetSpec": {"podManagementPolicy": "OrderedReady Parallel"},
    "StatefulSetUpdateStrategy": {"type": "RollingUpdate OnDelete"},
    "StorageClass": {"reclaimPolicy": "Delete Retain", "volumeBindingMode": "Immediate WaitForFirstConsumer"},
    "Subject": {"kind": "ServiceAccount User Group"},
    "Taint": {"effect": _EFFECTS},
    "Toleration": {"effect": _EFFECTS, "operator": "Equal Exists"},
    "TopologySpreadConstraint": {
        "nodeAffinityPolicy": "Honor Ignore",
        "nodeTaintsPolicy": "Honor Ignore",
        "whenUnsatisfiable": "DoNotSchedule ScheduleAnyway",
    },
    "ValidatingWebhook": _WEBHOOK,
    "VolumeMount": {
        "mountPropagation": "None HostToContainer Bidirectional",
        "recursiveReadOnly": "Disabled IfPossible Enabled",
    },
}

# Values that later releases added, with the minor release that first takes them, perhaps behind a feature gate.
_ADDED = {("Toleration", "operator"): (35, "Gt Lt"), ("StatefulSetUpdateStrategy", "type"): (37, "Recreate")}


def enum_of(definition: str, field: str, minor: int) -> tuple[str, ...]:
    since, added = _ADDED.get((definition, field), (0, ""))
    return (*_ENUMS.get(definition, {}).get(field, "").split(), *(added.split() if minor >= since else ()))
