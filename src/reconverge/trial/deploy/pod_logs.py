"""Save the logs of a pod's containers, and of those that ran before a restart."""

import contextlib
from pathlib import Path

from reconverge.base.errors import HarnessError
from reconverge.history import logs
from reconverge.kube.client import Client
from reconverge.kube.resources import PODS, Object, ref_of

# A kubelet begins a new file at this size, but it looks only every 10 s.
_MOST_BYTES = 10 * 2**20


def save(client: Client, pod: Object, path: Path) -> None:
    status, parts = pod.get("status", {}), []
    for container in (
        *status.get("initContainerStatuses", ()),
        *status.get("containerStatuses", ()),
    ):
        name = container["name"]
        for earlier, state in ((True, container.get("lastState")), (False, container["state"])):
            if state and "waiting" not in state:
                query = {"container": name, "previous": str(earlier).lower(), "timestamps": "true"}
                query |= {"tailLines": str(logs.MOST_LINES), "limitBytes": str(_MOST_BYTES)}
                # The kubelet may have removed the container already.
                with contextlib.suppress(HarnessError):
                    text = client.text(PODS.path(*ref_of(pod), "log"), query)
                    title = f"{name}, before its restart" if earlier else name
                    parts.append(f"==> {title}\n{text}")
    if parts:
        path.write_text("".join(parts), encoding="utf-8")
