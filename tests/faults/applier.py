"""A target that copies the ConfigMap `ask` to `copy` by a server-side apply.

Its first argument is `polite` or `forces`. With `gives-up` as its second, it never tries again.
"""

import sys
import time

from kubernetes import client, config, watch

config.load_kube_config()
NAMESPACE = config.list_kube_config_contexts()[1]["context"]["namespace"]
core = client.CoreV1Api()


def copy(data):
    try:
        core.patch_namespaced_config_map(
            "copy",
            NAMESPACE,
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}, "data": data},
            field_manager="applier",
            force=sys.argv[1] == "forces",
            _content_type="application/apply-patch+yaml",
        )
    except client.ApiException:
        return False
    return True


for event in watch.Watch().stream(
    core.list_namespaced_config_map, NAMESPACE, field_selector="metadata.name=ask"
):
    while not copy(event["object"].data) and "gives-up" not in sys.argv:
        time.sleep(0.2)
