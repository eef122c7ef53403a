"""One target, one workload, one plan, one verdict."""
