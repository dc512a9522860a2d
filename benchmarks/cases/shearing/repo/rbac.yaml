apiVersion: v1
kind: ServiceAccount
metadata:
  name: pen-board
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pen-board
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pen-board
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pen-board
subjects:
  - kind: ServiceAccount
    name: pen-board
