"""What a target did to objects, in a form in which a trial and its baselines can be compared."""
