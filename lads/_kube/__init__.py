"""How Kubernetes objects refer to each other, and what their status says."""
