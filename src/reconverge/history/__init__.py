"""Everything recorded in one trial, on one clock."""
