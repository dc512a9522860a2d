apiVersion: v1
kind: ServiceAccount
metadata:
  name: bale-board
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bale-board
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [bale-counts]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bale-board
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: bale-board
subjects:
  - kind: ServiceAccount
    name: bale-board
    namespace: hayloft
