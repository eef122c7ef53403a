"""Plans that are derived from what a target does in its baselines."""
