"""The steps of a workload, as a target file or a plan gives them, and their placeholders."""
