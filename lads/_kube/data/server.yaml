# What the API server does that its published schemas do not say.

# The closed sets of values that it enforces, by definition and field. For a list, they are those of its items.
enums:
  AppArmorProfile: {type: [RuntimeDefault, Localhost, Unconfined]}
  Container:
    imagePullPolicy: [Always, IfNotPresent, Never]
    terminationMessagePolicy: [File, FallbackToLogsOnError]
    restartPolicy: [Always, OnFailure, Never]
  ContainerPort: {protocol: [TCP, UDP, SCTP]}
  ContainerResizePolicy: {resourceName: [cpu, memory], restartPolicy: [NotRequired, RestartContainer]}
  CronJobSpec: {concurrencyPolicy: [Allow, Forbid, Replace]}
  CustomResourceDefinitionSpec: {scope: [Namespaced, Cluster]}
  DaemonSetUpdateStrategy: {type: [RollingUpdate, OnDelete]}
  DeploymentStrategy: {type: [RollingUpdate, Recreate]}
  EndpointPort: {protocol: [TCP, UDP, SCTP]}
  EndpointSlice: {addressType: [IPv4, IPv6, FQDN]}
  EphemeralContainer:
    imagePullPolicy: [Always, IfNotPresent, Never]
    terminationMessagePolicy: [File, FallbackToLogsOnError]
  HPAScalingPolicy: {type: [Pods, Percent]}
  HPAScalingRules: {selectPolicy: [Max, Min, Disabled]}
  HTTPGetAction: {scheme: [HTTP, HTTPS]}
  HTTPIngressPath: {pathType: [Prefix, Exact, ImplementationSpecific]}
  HostPathVolumeSource: {type: [Directory, DirectoryOrCreate, File, FileOrCreate, Socket, CharDevice, BlockDevice]}
  ImageVolumeSource: {pullPolicy: [Always, IfNotPresent, Never]}
  JobSpec: {completionMode: [NonIndexed, Indexed], podReplacementPolicy: [TerminatingOrFailed, Failed]}
  LabelSelectorRequirement: {operator: [In, NotIn, Exists, DoesNotExist]}
  MetricSpec: {type: [Resource, ContainerResource, Pods, Object, External]}
  MetricTarget: {type: [Utilization, AverageValue, Value]}
  MutatingWebhook:
    failurePolicy: [Fail, Ignore]
    matchPolicy: [Equivalent, Exact]
    sideEffects: [None, NoneOnDryRun]
    reinvocationPolicy: [Never, IfNeeded]
  NetworkPolicyPort: {protocol: [TCP, UDP, SCTP]}
  NetworkPolicySpec: {policyTypes: [Ingress, Egress]}
  NodeSelectorRequirement: {operator: [In, NotIn, Exists, DoesNotExist, Gt, Lt]}
  PersistentVolumeClaimSpec:
    accessModes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]
    volumeMode: [Filesystem, Block]
  PersistentVolumeSpec:
    accessModes: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]
    persistentVolumeReclaimPolicy: [Retain, Delete, Recycle]
    volumeMode: [Filesystem, Block]
  PodDisruptionBudgetSpec: {unhealthyPodEvictionPolicy: [IfHealthyBudget, AlwaysAllow]}
  PodFailurePolicyOnExitCodesRequirement: {operator: [In, NotIn]}
  PodFailurePolicyRule: {action: [FailJob, FailIndex, Ignore, Count]}
  PodOS: {name: [linux, windows]}
  PodSecurityContext: {fsGroupChangePolicy: [Always, OnRootMismatch], supplementalGroupsPolicy: [Merge, Strict]}
  PodSpec:
    dnsPolicy: [ClusterFirst, ClusterFirstWithHostNet, Default, None]
    preemptionPolicy: [PreemptLowerPriority, Never]
    restartPolicy: [Always, OnFailure, Never]
  PriorityClass: {preemptionPolicy: [PreemptLowerPriority, Never]}
  RoleRef: {apiGroup: [rbac.authorization.k8s.io], kind: [Role, ClusterRole]}
  RuleWithOperations: {operations: [CREATE, UPDATE, DELETE, CONNECT, "*"], scope: [Namespaced, Cluster, "*"]}
  SeccompProfile: {type: [RuntimeDefault, Localhost, Unconfined]}
  ServicePort: {protocol: [TCP, UDP, SCTP]}
  ServiceSpec:
    externalTrafficPolicy: [Cluster, Local]
    internalTrafficPolicy: [Cluster, Local]
    ipFamilies: [IPv4, IPv6]
    ipFamilyPolicy: [SingleStack, PreferDualStack, RequireDualStack]
    sessionAffinity: [None, ClientIP]
    type: [ClusterIP, NodePort, LoadBalancer, ExternalName]
  StatefulSetPersistentVolumeClaimRetentionPolicy: {whenDeleted: [Retain, Delete], whenScaled: [Retain, Delete]}
  StatefulSetSpec: {podManagementPolicy: [OrderedReady, Parallel]}
  StatefulSetUpdateStrategy: {type: [RollingUpdate, OnDelete]}
  StorageClass: {reclaimPolicy: [Delete, Retain], volumeBindingMode: [Immediate, WaitForFirstConsumer]}
  Subject: {kind: [ServiceAccount, User, Group]}
  Taint: {effect: [NoSchedule, PreferNoSchedule, NoExecute]}
  Toleration: {effect: [NoSchedule, PreferNoSchedule, NoExecute], operator: [Equal, Exists]}
  TopologySpreadConstraint:
    nodeAffinityPolicy: [Honor, Ignore]
    nodeTaintsPolicy: [Honor, Ignore]
    whenUnsatisfiable: [DoNotSchedule, ScheduleAnyway]
  ValidatingWebhook:
    failurePolicy: [Fail, Ignore]
    matchPolicy: [Equivalent, Exact]
    sideEffects: [None, NoneOnDryRun]
  VolumeMount:
    mountPropagation: [None, HostToContainer, Bidirectional]
    recursiveReadOnly: [Disabled, IfPossible, Enabled]

# Values that later releases added, with the minor release that first takes them, perhaps behind a feature gate.
added:
  Toleration.operator: {since: 35, values: [Gt, Lt]}
  StatefulSetUpdateStrategy.type: {since: 37, values: [Recreate]}

# The schemas require these, but the server defaults them or is content with the empty value.
optional:
  CSIDriver: [spec]
  CSINodeSpec: [drivers]
  ControllerRevision: [revision]
  CustomResourceDefinitionVersion: [served, storage]
  DeviceClass: [spec]
  EndpointSlice: [endpoints]
  HTTPHeader: [value]
  ISCSIPersistentVolumeSource: [lun]
  ISCSIVolumeSource: [lun]
  LimitRangeSpec: [limits]
  NetworkPolicySpec: [podSelector]
  PodFailurePolicy: [rules]
  PodFailurePolicyOnPodConditionsPattern: [status]
  PodFailurePolicyRule: [onPodConditions]
  PreferredSchedulingTerm: [preference]
  PriorityClass: [value]
  ResourceClaim: [spec]
  ResourceClaimTemplate: [spec]
  ResourceClaimTemplateSpec: [spec]
  RoleRef: [apiGroup]
  SleepAction: [seconds]
  StatefulSetSpec: [serviceName]
  Sysctl: [value]

# API versions that it no longer serves. There is no successor where nothing took the place of one.
removed:
  extensions/v1beta1:
    - kinds: [Deployment, DaemonSet, ReplicaSet]
      release: "1.16"
      successor: apps/v1
      note: spec.selector is required, and rollbackTo and templateGeneration are gone
    - kinds: [Ingress]
      release: "1.22"
      successor: networking.k8s.io/v1
      note: serviceName and servicePort become service.name and service.port.number or .name, spec.backend becomes
        spec.defaultBackend, and each path needs a pathType
    - {kinds: [NetworkPolicy], release: "1.16", successor: networking.k8s.io/v1}
    - kinds: [PodSecurityPolicy]
      release: "1.16"
      note: use Pod Security Admission labels on the namespace
  apps/v1beta1:
    - kinds: [Deployment, StatefulSet]
      release: "1.16"
      successor: apps/v1
      note: spec.selector is required, and rollbackTo and templateGeneration are gone
  apps/v1beta2:
    - {kinds: [Deployment, DaemonSet, ReplicaSet, StatefulSet], release: "1.16", successor: apps/v1}
  admissionregistration.k8s.io/v1beta1:
    - kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
      release: "1.22"
      successor: admissionregistration.k8s.io/v1
      note: sideEffects and admissionReviewVersions are required, and failurePolicy defaults to Fail
  apiextensions.k8s.io/v1beta1:
    - kinds: [CustomResourceDefinition]
      release: "1.22"
      successor: apiextensions.k8s.io/v1
      note: each entry of spec.versions needs its own structural schema
  apiregistration.k8s.io/v1beta1:
    - {kinds: [APIService], release: "1.22", successor: apiregistration.k8s.io/v1}
  autoscaling/v2beta1:
    - kinds: [HorizontalPodAutoscaler]
      release: "1.25"
      successor: autoscaling/v2
      note: targetAverageUtilization and its like move under target, with a type
  autoscaling/v2beta2:
    - {kinds: [HorizontalPodAutoscaler], release: "1.26", successor: autoscaling/v2}
  batch/v1beta1:
    - {kinds: [CronJob], release: "1.25", successor: batch/v1}
  batch/v2alpha1:
    - {kinds: [CronJob], release: "1.21", successor: batch/v1}
  certificates.k8s.io/v1beta1:
    - kinds: [CertificateSigningRequest]
      release: "1.22"
      successor: certificates.k8s.io/v1
      note: signerName and usages are required
  coordination.k8s.io/v1beta1:
    - {kinds: [Lease], release: "1.22", successor: coordination.k8s.io/v1}
  discovery.k8s.io/v1beta1:
    - kinds: [EndpointSlice]
      release: "1.25"
      successor: discovery.k8s.io/v1
      note: topology becomes nodeName and zone
  events.k8s.io/v1beta1:
    - kinds: [Event]
      release: "1.25"
      successor: events.k8s.io/v1
      note: eventTime is required
  flowcontrol.apiserver.k8s.io/v1beta1:
    - kinds: [FlowSchema, PriorityLevelConfiguration]
      release: "1.26"
      successor: flowcontrol.apiserver.k8s.io/v1
      note: assuredConcurrencyShares becomes nominalConcurrencyShares
  flowcontrol.apiserver.k8s.io/v1beta2:
    - kinds: [FlowSchema, PriorityLevelConfiguration]
      release: "1.29"
      successor: flowcontrol.apiserver.k8s.io/v1
      note: assuredConcurrencyShares becomes nominalConcurrencyShares
  flowcontrol.apiserver.k8s.io/v1beta3:
    - {kinds: [FlowSchema, PriorityLevelConfiguration], release: "1.32", successor: flowcontrol.apiserver.k8s.io/v1}
  networking.k8s.io/v1beta1:
    - kinds: [Ingress]
      release: "1.22"
      successor: networking.k8s.io/v1
      note: serviceName and servicePort become service.name and service.port.number or .name, spec.backend becomes
        spec.defaultBackend, and each path needs a pathType
    - {kinds: [IngressClass], release: "1.22", successor: networking.k8s.io/v1}
  node.k8s.io/v1beta1:
    - {kinds: [RuntimeClass], release: "1.25", successor: node.k8s.io/v1}
  policy/v1beta1:
    - kinds: [PodDisruptionBudget]
      release: "1.25"
      successor: policy/v1
      note: an empty selector now selects every pod
    - kinds: [PodSecurityPolicy]
      release: "1.25"
      note: use Pod Security Admission labels on the namespace
  rbac.authorization.k8s.io/v1beta1:
    - kinds: [Role, ClusterRole, RoleBinding, ClusterRoleBinding]
      release: "1.22"
      successor: rbac.authorization.k8s.io/v1
  scheduling.k8s.io/v1beta1:
    - {kinds: [PriorityClass], release: "1.22", successor: scheduling.k8s.io/v1}
  storage.k8s.io/v1beta1:
    - {kinds: [CSIDriver, CSINode, StorageClass, VolumeAttachment], release: "1.22", successor: storage.k8s.io/v1}
    - {kinds: [CSIStorageCapacity], release: "1.27", successor: storage.k8s.io/v1}
