"""Reading incidents from files, payloads and live clusters, and hiding the secrets in them."""
