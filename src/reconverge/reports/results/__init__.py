"""A trial's result, summary.json and the run's folder."""
