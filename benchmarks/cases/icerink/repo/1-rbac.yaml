apiVersion: v1
kind: ServiceAccount
metadata:
  name: scoreboard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: read-fixtures
rules:
  - apiGroups: [""]
    resources: ["configmaps"]
    resourceNames: ["fixtures"]
    verbs: ["get"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: scoreboard-read-fixtures
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: read-fixtures
subjects:
  - kind: ServiceAccount
    name: scoreboard
    namespace: default
