"""Build, fetch and serve container images."""
