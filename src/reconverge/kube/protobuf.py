"""Decode what Go clients send for built-in types into the JSON form of the same object."""

import base64
import functools
import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message

from reconverge.kube import descriptors
from reconverge.kube.resources import Object

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"
_MAGIC = b"k8s\0"
_META = "k8s.io.apimachinery.pkg.apis.meta.v1"
_RUNTIME = "k8s.io.apimachinery.pkg.runtime"


def _time(message: Any, precision: str) -> str | None:
    if not message.ListFields():
        return None
    offset = timedelta(seconds=message.seconds, microseconds=message.nanos // 1000)
    moment = datetime.fromtimestamp(0, UTC) + offset
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


# Types whose JSON is not an object with their fields.
_SCALARS: dict[str, Callable[[Any], Any]] = {
    f"{_META}.Time": lambda m: _time(m, "seconds"),
    f"{_META}.MicroTime": lambda m: _time(m, "microseconds"),
    f"{_META}.FieldsV1": lambda m: json.loads(m.Raw or b"null"),
    f"{_RUNTIME}.RawExtension": lambda m: json.loads(m.raw or b"null"),
    "k8s.io.apimachinery.pkg.api.resource.Quantity": lambda m: m.string,
    "k8s.io.apimachinery.pkg.util.intstr.IntOrString": lambda m: m.strVal if m.type else m.intVal,
}


class Decoder:
    """Its methods raise ValueError for bytes that are not what they claim to be."""

    def __init__(self) -> None:
        folder = descriptors.compiled()
        self._pool = descriptor_pool.DescriptorPool()
        content = (folder / descriptors.DESCRIPTORS).read_bytes()
        for file in descriptor_pb2.FileDescriptorSet.FromString(content).file:
            self._pool.Add(file)
        shapes = json.loads((folder / descriptors.SHAPES).read_text())
        self._packages: dict[str, str] = shapes["packages"]
        self._shapes: dict[str, dict[str, tuple[str, bool]]] = shapes["messages"]

    def decode(self, data: bytes) -> Object:
        """A whole object. Of a type from outside k8s.io/api, only the metadata."""
        envelope = self._envelope(data)
        api_version, kind = envelope.typeMeta.apiVersion, envelope.typeMeta.kind
        names = (f"{self._packages.get(api_version)}.{kind}", f"{_META}.{kind}")
        name = next((n for n in names if n in self._shapes), f"{_META}.PartialObjectMetadata")
        return {
            "apiVersion": api_version,
            "kind": kind,
            **self._json(self._parse(name, envelope.raw)),
        }

    def summary_of(self, data: bytes) -> Object:
        """A Status whole; of anything else, just what identifies it."""
        envelope = self._envelope(data)
        if envelope.typeMeta.kind == "Status":
            return self.decode(data)
        meta = self._parse(f"{_META}.PartialObjectMetadata", envelope.raw).metadata
        keys = ("name", "namespace", "uid", "resourceVersion")
        return {"metadata": {key: getattr(meta, key) for key in keys}}

    def watch_event(self, frame: bytes) -> Object:
        event = self._parse(f"{_META}.WatchEvent", frame)
        return {"type": event.type, "object": self.summary_of(event.object.raw)}

    def error_event(self, status: Object) -> bytes:
        """The watch event that carries a Status."""
        fields = {key: status[key] for key in ("status", "message", "reason", "code")}
        raw = self._class(f"{_META}.Status")(metadata={}, **fields).SerializeToString()
        wrapped = self._class(f"{_RUNTIME}.Unknown")(
            typeMeta={"apiVersion": "v1", "kind": "Status"}, raw=raw
        )
        event = self._class(f"{_META}.WatchEvent")(
            type="ERROR", object={"raw": _MAGIC + wrapped.SerializeToString()}
        )
        return bytes(event.SerializeToString())

    def _class(self, name: str) -> Any:
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(name))

    def _envelope(self, data: bytes) -> Any:
        if not data.startswith(_MAGIC):
            raise ValueError("not a Kubernetes protobuf message")
        return self._parse(f"{_RUNTIME}.Unknown", data.removeprefix(_MAGIC))

    def _parse(self, name: str, data: bytes) -> Any:
        try:
            return self._class(name).FromString(data)
        except DecodeError as error:
            raise ValueError(f"not a {name}") from error

    def _json(self, message: Message) -> Any:
        name = message.DESCRIPTOR.full_name
        if name in _SCALARS:
            return _SCALARS[name](message)
        if name.endswith((".ExtraValue", ".Verbs")):
            return list(message.items)  # type: ignore[attr-defined]
        found: Object = {}
        for field, raw in message.ListFields():
            shape = self._shapes.get(name, {}).get(str(field.number))
            key, omit_empty = shape or (field.name, False)
            if field.message_type and field.message_type.GetOptions().map_entry:
                value: Any = {entry: self._value(raw[entry]) for entry in raw}
            else:
                value = (
                    [self._value(item) for item in raw] if field.is_repeated else self._value(raw)
                )
            if not key:
                found.update(value)
            # Go sends every field that is not a pointer, and leaves the empty ones out of JSON.
            elif not omit_empty or value or (isinstance(raw, Message) and value is not None):
                found[key] = value
        return found

    def _value(self, raw: Any) -> Any:
        if isinstance(raw, Message):
            return self._json(raw)
        return base64.b64encode(raw).decode() if isinstance(raw, bytes) else raw


@functools.cache
def decoder() -> Decoder:
    return Decoder()
