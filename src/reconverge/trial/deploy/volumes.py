"""The files that a pod would find, for a component that runs as a process."""

import base64
import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from reconverge.clusters.observer import Observer
from reconverge.history.recorder import Recorder
from reconverge.history.records import Change, Record
from reconverge.kube import pods
from reconverge.kube.resources import Object
from reconverge.targets.deployment import Deployment, Read
from reconverge.trial.deploy.pod_spec import ACCOUNT_FOLDER


@dataclass
class Volumes:
    history: Recorder
    observer: Observer
    scratch: Path

    def reader(self, namespace: str) -> Read:
        return functools.partial(self._data, namespace)

    def write(
        self, name: str, deployed: Deployment, pod: Object, token: str, ca: bytes
    ) -> dict[str, Path]:
        """Write its ServiceAccount and its volumes. Return where each is to appear."""
        root = self.scratch / f"{name}.volumes"
        account = root / ".account"
        _write(
            account,
            {"token": token.encode(), "ca.crt": ca, "namespace": deployed.namespace.encode()},
        )
        volumes = deployed.pod.get("volumes") or ()
        read = self.reader(deployed.namespace)

        def fill() -> None:
            for volume in volumes:
                _write(
                    root / volume["name"], dict(_files(volume, read)) | dict(_fields(volume, pod))
                )

        kubelet = ThreadPoolExecutor(1, thread_name_prefix="volumes")

        def follow(record: Record) -> None:
            """Rewrite the files when their Secret or ConfigMap changes, as a kubelet does."""
            if isinstance(record, Change) and (record.resource, record.identity[2]) in sources:
                # A listener runs under the history's lock, so the files are written elsewhere.
                kubelet.submit(fill)

        sources = {
            (_resource(kind), name) for volume in volumes for kind, name, _ in _sources(volume)
        }
        fill()
        self.history.listen(follow)
        # Operators keep certificates in /tmp. Beside an added folder, what they make is private.
        _write(root / ".empty", {})
        places = {ACCOUNT_FOLDER: account, "/tmp/.reconverge": root / ".empty"}
        for mount in deployed.container.get("volumeMounts") or ():
            source = root / mount["name"] / mount.get("subPath", "")
            if not source.exists():
                source.mkdir(parents=True)
            # Leave /tmp as it is: the target's programs may be in it.
            if mount["mountPath"].rstrip("/") != "/tmp":
                places[mount["mountPath"]] = source
        return places

    def _data(self, namespace: str, kind: str, name: str) -> dict[str, bytes]:
        found = self.observer.get(_resource(kind), name, namespace) or {}
        plain, encoded = found.get("data") or {}, found.get("binaryData") or {}
        if _resource(kind) == "secrets":
            plain, encoded = {}, plain
        decoded = {key: base64.b64decode(value) for key, value in encoded.items()}
        return decoded | {key: value.encode() for key, value in plain.items()}


def _resource(kind: str) -> str:
    return "secrets" if kind.startswith("secret") else "configmaps"


def _sources(volume: Object) -> Iterator[tuple[str, str, list[Object]]]:
    for source in (volume.get("projected") or {}).get("sources") or [volume]:
        for kind in ("secret", "configMap"):
            if given := source.get(kind):
                yield kind, given.get("secretName") or given["name"], given.get("items") or []


def _files(volume: Object, read: Read) -> Iterator[tuple[str, bytes]]:
    for kind, name, items in _sources(volume):
        paths = {item["key"]: item["path"] for item in items}
        for key, content in read(kind, name).items():
            if key in paths or not paths:
                yield paths.get(key, key), content


def _fields(volume: Object, pod: Object) -> Iterator[tuple[str, bytes]]:
    for source in (volume.get("projected") or {}).get("sources") or [volume]:
        for item in (source.get("downwardAPI") or {}).get("items") or ():
            if "fieldRef" in item:
                yield item["path"], pods.downward(pod, item["fieldRef"]["fieldPath"]).encode()


def _write(folder: Path, files: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
