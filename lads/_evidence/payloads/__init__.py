"""What other tools say about a cluster, one module a tool. Each gives pointers and symptoms, and never a manifest."""
