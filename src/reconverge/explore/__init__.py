"""Search for bugs with plans that are derived from what a target does without faults."""
