# No image is published. Build deploy/Dockerfile, push it to your registry, and name it here.
image: lads:0.1.0
imagePullSecrets: []

# A Secret of yours, with webhook-secret, forge-token or github-app-key, and api-key if the model server needs one.
secretName: lads

# The namespaces to read, each through a Role. With none, a ClusterRole covers them all.
namespaces: []
# The API groups of custom resources to read, every kind of them. The core group, which has Secrets, is never taken.
apiGroups:
  - argoproj.io
  - autoscaling.k8s.io
  - cert-manager.io
  - gateway.networking.k8s.io
  - helm.toolkit.fluxcd.io
  - keda.sh
  - kustomize.toolkit.fluxcd.io
  - monitoring.coreos.com
  - networking.istio.io
  - security.istio.io
  - source.toolkit.fluxcd.io

# This becomes lads.toml. docs/pull-requests.md lists the settings.
settings:
  pr:
    forge: github
    project: example/deployments
  serve:
    repo_url: https://github.com/example/deployments.git

# A disposable cluster on which fixes are run. Its credential is apart from the read-only service account.
trial:
  # A Secret of yours with the key kubeconfig. Without it, fixes are checked on the embedded control plane.
  secretName: ""
  context: trial

storage:
  size: 20Gi
  className: ""

# Enough for the embedded model and control plane. With a model server, 2Gi will do.
resources:
  requests: {cpu: "1", memory: 6Gi}
  limits: {memory: 8Gi}
nodeSelector: {}
tolerations: []

vllm:
  enabled: false
  image: vllm/vllm-openai:v0.12.0
  model: HuggingFaceTB/SmolLM3-3B
  args: [--max-model-len=16384]
  resources:
    limits: {nvidia.com/gpu: 1, memory: 24Gi}
  nodeSelector: {}
  tolerations: []

qdrant:
  enabled: false
  image: qdrant/qdrant:v1.19.2-unprivileged
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
