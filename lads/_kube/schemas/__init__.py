"""The Kubernetes API schemas, by kind and by field path."""
