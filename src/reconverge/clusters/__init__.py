"""Real Kubernetes clusters to run trials on, and the observer that watches one."""
