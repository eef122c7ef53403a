"""What can go wrong, what it matches and how long it lasts. One module for each family."""
