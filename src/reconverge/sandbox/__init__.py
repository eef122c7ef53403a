"""A private place for a cluster's processes, which vanishes with whoever made it.

`sandbox` is the side that callers use. It starts `keeper`, which makes the namespaces and removes
what is left. `init` is process 1 inside them: it starts programs and hands out sockets.
"""
