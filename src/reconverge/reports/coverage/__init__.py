"""Which of a target's own code ran, and which of its error branches did not."""
