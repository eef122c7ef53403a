"""Run a target's components behind the fault path, and keep them running."""
