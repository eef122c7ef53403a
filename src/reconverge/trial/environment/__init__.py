"""What a trial runs in: the shared cluster, the trial's own objects and the proxies."""
