"""A real image registry, on a sandbox's loopback."""

import functools
import http.client
import json
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from reconverge.base.errors import HarnessError, log_tail
from reconverge.images import oci
from reconverge.programs import pinned
from reconverge.sandbox.sandbox import Process, Sandbox

_TIMEOUT = 120.0


class Registry:
    """It is built and started when it is first needed, as most targets have no image."""

    def __init__(self, sandbox: Sandbox, on_exit: Callable[[Process], None]) -> None:
        self.port = sandbox.free_port()
        self._sandbox = sandbox
        self._outside = sandbox.forward(self.port)
        self._pushed: dict[str, str] = {}
        self._on_exit = on_exit
        self._starting = threading.Lock()
        self._process: Process | None = None

    def start(self) -> int:
        """Return its port, once it listens."""
        with self._starting:
            if not self._process:
                self._process = self._spawn()
                listens = functools.partial(self._sandbox.accepts, "127.0.0.1", self.port)
                self._process.wait_until(listens, "listening")
        return self.port

    def _spawn(self) -> Process:
        folder = self._sandbox.folder
        config = {
            "version": "0.1",
            "log": {"level": "warn", "accesslog": {"disabled": True}},
            "storage": {"filesystem": {"rootdirectory": str(folder / "registry")}},
            "http": {"addr": f"127.0.0.1:{self.port}"},
        }
        path = folder / "registry.json"
        path.write_text(json.dumps(config))
        return self._sandbox.spawn(
            "registry",
            [pinned.registry(), "serve", path],
            env={"OTEL_TRACES_EXPORTER": "none"},
            on_exit=self._on_exit,
        )

    def ensure(self, reference: str, make: Callable[[], oci.Image]) -> str:
        """Push `repository:tag`, unless it is there already. Return its digest."""
        if reference in self._pushed:
            return self._pushed[reference]
        image = make()
        self.start()
        repository, _, tag = reference.partition(":")
        for digest, blob in image.blobs.items():
            upload = urlsplit(self._send("POST", f"/v2/{repository}/blobs/uploads/"))
            content = blob.read_bytes() if isinstance(blob, Path) else blob
            self._send("PUT", f"{upload.path}?{upload.query}&digest={digest}", content)
        self._send(
            "PUT",
            f"/v2/{repository}/manifests/{tag}",
            image.manifest,
            oci.media_type(image.manifest),
        )
        return self._pushed.setdefault(reference, oci.digest(image.manifest))

    def _send(
        self, method: str, path: str, body: bytes = b"", kind: str = "application/octet-stream"
    ) -> str:
        with closing(
            http.client.HTTPConnection("127.0.0.1", self._outside, _TIMEOUT)
        ) as connection:
            connection.request(method, path, body, {"Content-Type": kind})
            reply = connection.getresponse()
            if reply.status >= http.client.BAD_REQUEST:
                assert self._process
                said = reply.read().decode(errors="replace").strip()
                raise HarnessError(
                    f"the registry refused an image: {said}{log_tail(self._process.log)}"
                )
            return reply.getheader("Location", "")
