"""Carry out the faults that change things around the target. See `faults/surroundings.py`."""
