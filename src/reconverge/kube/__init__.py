"""The Kubernetes API: a client, its names for things, and its wire formats."""
