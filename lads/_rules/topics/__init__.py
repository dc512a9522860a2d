"""The rules, by topic. A rule says how Kubernetes, Helm or Kustomize works, and mends a common fault with no model."""
