"""Reconcilers under test: what a target file says, and getting what it names."""
