apiVersion: v1
kind: ServiceAccount
metadata:
  name: shift-digest
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shift-digest
rules:
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shift-digest
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: shift-digest
subjects:
  - kind: ServiceAccount
    name: shift-digest
