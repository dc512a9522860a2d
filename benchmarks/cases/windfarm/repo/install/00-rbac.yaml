apiVersion: v1
kind: ServiceAccount
metadata:
  name: registry-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: registry-controller
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: registry-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: registry-controller
subjects:
- kind: ServiceAccount
  name: registry-controller
  namespace: turbine-system
