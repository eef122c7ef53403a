"""HTML pages. Each is one file that needs no network, and in which outside text stays text."""
