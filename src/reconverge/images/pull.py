"""Images from beyond the sandbox: from the user's engine if it has them, else from their registry.

crane fetches them, so the user's own registry credentials and credential helpers apply.
"""

import functools
import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import IO, Any

from reconverge.base import children, downloads, progress, settings
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import slug
from reconverge.base.memory import until_an_edit
from reconverge.images import engine, oci
from reconverge.programs import cache, pinned
from reconverge.programs.job import Job

_GZIP = b"\x1f\x8b"
# A registry's own refusal, or a name that cannot exist. Any other failure may pass.
_REFUSED = re.compile(
    r"UNAUTHORIZED|DENIED|NOT_FOUND|(MANIFEST|NAME|BLOB)_(UNKNOWN|INVALID)|status code 40[134]"
    r"|could not parse|parsing reference|repository can only"
)
_ON_THIS_MACHINE = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/")
_NOWHERE = re.compile(r"[^/]*\.invalid(:\d+)?/")


def image(reference: str, architecture: str) -> oci.Image:
    """A whole image, for one architecture of Linux."""
    repository, content = _repository(reference), manifest(reference)
    while "manifests" in (found := json.loads(content)):
        wanted = {"os": "linux", "architecture": architecture}.items()
        fitting = [m for m in found["manifests"] if wanted <= m.get("platform", {}).items()]
        if not fitting:
            raise BadInputError(f"the image {reference} has no build for linux/{architecture}.")
        content = manifest(f"{repository}@{fitting[0]['digest']}")
    digests = (part["digest"] for part in (found["config"], *found["layers"]))
    return oci.Image(content, {digest: blob(repository, digest) for digest in digests})


@until_an_edit
@functools.cache
def manifest(reference: str) -> bytes:
    """What a tag or a digest stands for. A tag is looked up once in a run."""
    digest = reference.partition("@")[2]
    if digest and _is_stored(digest):
        return _stored(digest).read_bytes()
    if not digest and not engine.why_none() and (local := engine.find().image_id(reference)):
        return _from_engine(reference, local)
    return _fetch("manifest", reference).read_bytes()


def blob(repository: str, digest: str) -> Path:
    return _stored(digest) if _is_stored(digest) else _fetch("blob", f"{repository}@{digest}")


def _repository(reference: str) -> str:
    folders, slash, name = reference.partition("@")[0].rpartition("/")
    return folders + slash + name.partition(":")[0]


def _stored(digest: str) -> Path:
    return cache.root() / "images" / slug(digest)


def _is_stored(digest: str) -> bool:
    """A damaged copy does not count, so it is fetched again."""
    path = _stored(digest)
    return path.exists() and digest == _digest_of(path, path.stat().st_mtime_ns)


@functools.cache
def _digest_of(path: Path, written: int = 0) -> str:
    with path.open("rb") as whole:
        return f"sha256:{hashlib.file_digest(whole, 'sha256').hexdigest()}"


def _keep(source: IO[bytes]) -> Path:
    (cache.root() / "images").mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=cache.root() / "images", delete=False) as draft:
        shutil.copyfileobj(source, draft)
    return Path(draft.name).replace(_stored(_digest_of(Path(draft.name))))


def check_allowed(reference: str) -> None:
    """Call before a pull. It refuses or announces one from another machine."""
    if _NOWHERE.match(reference):
        raise _wrong_name(reference, "no host's name ends in .invalid.")
    if _ON_THIS_MACHINE.match(reference):
        return
    if flag := settings.against_pulls():
        raise HarnessError(
            f"the image {reference} is not on this machine, and {flag} forbids pulling it. "
            "Pull it with Docker or Podman first."
        )
    _announce(_repository(reference))


@functools.cache
def _announce(repository: str) -> None:
    progress.say(f"pulling {repository} over the network (--no-pull forbids that)")


def _wrong_name(reference: str, said: str) -> BadInputError:
    return BadInputError(
        f"the image {reference} cannot be pulled: {said}\n"
        "Correct its name, log in to its registry, or build it with Docker or Podman."
    )


def _fetch(what: str, reference: str) -> Path:
    check_allowed(reference)
    with tempfile.TemporaryFile() as content:
        argv = [str(pinned.crane()), what, "--", reference]
        with children.started(argv, stdout=content, stderr=subprocess.PIPE) as crane:
            _, complaints = downloads.finish(crane, lambda: f"the registry of {reference}")
        if crane.returncode:
            said = complaints.decode(errors="replace").strip().rpartition("Error: ")[2]
            if _REFUSED.search(said):
                raise _wrong_name(reference, said)
            raise HarnessError(f"the registry of {reference} did not deliver: {said}")
        content.seek(0)
        return _keep(content)


def _from_engine(reference: str, identity: str) -> bytes:
    def save(job: Job) -> None:
        archive = job.folder / "image.tar"
        engine.find().run("save", "--output", archive, reference)
        with tarfile.open(archive) as tar:

            def part(name: str) -> Path:
                return _keep(tar.extractfile(name) or io.BytesIO())

            listing = json.loads(part("manifest.json").read_bytes())[0]
            layers = [_describe(part(name), "layer.v1.tar") for name in listing["Layers"]]
            content = oci.manifest(_describe(part(listing["Config"]), "config.v1+json"), layers)
        archive.unlink()
        shutil.copy(_keep(io.BytesIO(content)), job.folder / "manifest.json")

    return (cache.entry(f"the image {reference}", [identity], save) / "manifest.json").read_bytes()


def _describe(part: Path, kind: str) -> dict[str, Any]:
    with part.open("rb") as file:
        zipped = file.read(len(_GZIP)) == _GZIP
    if zipped:
        kind += "+gzip"
    return oci.descriptor(kind, part.name.replace("-", ":"), part.stat().st_size)
