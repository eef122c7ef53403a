"""A first target file, from what an operator's folder holds."""
