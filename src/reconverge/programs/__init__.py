"""Fetch and build pinned programs, and keep them in the cache."""
