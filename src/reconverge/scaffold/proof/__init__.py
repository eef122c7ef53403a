"""Run a draft, and mend it from what the cluster and the operator say."""
