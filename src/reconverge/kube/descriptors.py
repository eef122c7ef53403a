"""Compile the protobuf descriptors of the built-in types from their pinned Go modules.

A descriptor does not say how a field looks in JSON. The Go struct tags beside it do.
"""

import json
import re
from pathlib import Path

from reconverge.programs import cache, pinned
from reconverge.programs.job import Job

DESCRIPTORS = "descriptors.pb"
SHAPES = "shapes.json"

_STRUCT = re.compile(r"^type (\w+) struct \{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r'^\t(?:\w+ +)?(\S+) +`.*?json:"([^"]*)".*?protobuf:"\w+,(\d+)', re.MULTILINE)
_GROUP = re.compile(r'GroupName\s*=\s*"([^"]*)"')


def compiled() -> Path:
    """A folder with the descriptor set, and with each message's JSON shape."""
    modules = pinned.api_sources()
    inputs: list[str | bytes] = [*map(str, modules.values()), Path(__file__).read_bytes()]
    return cache.entry("the protobuf descriptors", inputs, lambda job: _compile(job, modules))


def _compile(job: Job, modules: dict[str, Path]) -> None:
    files = {
        f"{module}/{proto.relative_to(folder)}": proto
        for module, folder in modules.items()
        for proto in sorted(folder.rglob("generated.proto"))
    }
    roots = [f"--proto_path={module}={folder}" for module, folder in modules.items()]
    output = f"--descriptor_set_out={job.folder / DESCRIPTORS}"
    job.run([pinned.protoc(), output, "--include_imports", *roots, *files])

    packages: dict[str, str] = {}
    messages: dict[str, dict[str, tuple[str, bool]]] = {}
    for name, proto in files.items():
        package = name.removesuffix("/generated.proto").replace("/", ".")
        sources = (path for path in proto.parent.glob("*.go") if "generated" not in path.name)
        text = "\n".join(path.read_text(encoding="utf-8") for path in sources)
        if group := _GROUP.search(text):
            packages[f"{group[1]}/{proto.parent.name}".lstrip("/")] = package
        for struct, body in _STRUCT.findall(text):
            messages[f"{package}.{struct}"] = {
                number: (tag.partition(",")[0], ",omit" in tag and not kind.startswith("*"))
                for kind, tag, number in _FIELD.findall(body)
            }
    (job.folder / SHAPES).write_text(json.dumps({"packages": packages, "messages": messages}))
