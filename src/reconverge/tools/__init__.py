"""Fetch programs, build them and run them."""
