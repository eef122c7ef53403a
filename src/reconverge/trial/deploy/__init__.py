"""Install, start, kill and stop a target's components, as processes or as pods."""
