"""Promises, each judged on a saved history and its baselines. One module for each."""
