"""The binaries that the Kubernetes project itself publishes, which exist only for Linux."""

import hashlib
import http.client
import re
import shutil
import sys
import tarfile
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from reconverge.base import downloads, machine, settings
from reconverge.base.errors import HarnessError
from reconverge.programs.job import Job

_HOME = "https://dl.k8s.io"
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|::1")
# A firewall may drop a connection without a word.
_SECONDS_TO_ANSWER = 5.0
_PIECE = 2**20
ROOM = 2**30
"""The archive and the programs from it take about this many bytes."""

# The SHA-512 of each server archive, from the CHANGELOG folder of the module k8s.io/kubernetes.
DIGESTS = {
    ("1.35.11", "amd64"): (
        "9fe46f549375b0030635b703e366b65e5055b8240c3fb2eac372880145a110c1"
        "f545e6851b68b8690eeecd37b85f9f8dcd1da5962429381590263e6437740a7c"
    ),
    ("1.35.11", "arm64"): (
        "b237eca2ac43b57b81449af6361e4b64addaac28107b628b01742eccd8401adc"
        "057ffddbb076d953ff9add86484a24a4ef41c73f41546fda9d734867c87f21a9"
    ),
    ("1.36.7", "amd64"): (
        "2a7d009b70b85f7f629b87e7de583ebda5948414326159c9f29c7072dcab7d29"
        "8abf8b536c780db80564d46ee7d8884c8af7069cff1191570e4d0aee166b43bc"
    ),
    ("1.36.7", "arm64"): (
        "ec5e9de51538a76a9b808934c82e601ff218daf9e7d4a4216ded50a4a75d6ec8"
        "6c0566da42e3de0a3630ce8c1f763d0bb35f5a89c639fe5adb4bec19d8f9203b"
    ),
    ("1.37.2", "amd64"): (
        "0956faf23fbe144f7b7d787bd3c9fa601a2916c30152d7788f4d5155168d1db3"
        "53e252ee865f196c55c24b5c1e8ef9aa351ce5aa34afe2506ed5f88864f6ce0c"
    ),
    ("1.37.2", "arm64"): (
        "cd1b134bbc30a3ba07579556ee03b630412adbc443b262d5fe42527c6c316393"
        "b1cc4a58ba2fb83b030c571494dcae6a8d49818245c192efc97ffcedd90b0b41"
    ),
}


def why_not(release: str) -> str | None:
    """Why the binaries of a release, such as `1.37.2`, cannot be downloaded now."""
    if sys.platform != "linux":
        return "they exist only for Linux"
    url = _url(release)
    host = downloads.host_of(url)
    if settings.is_offline():
        return f"--offline forbids asking {host}"
    is_near = _THIS_MACHINE.fullmatch(urlsplit(url).hostname or "")
    if not is_near and (flag := settings.against_pulls()):
        return f"{flag} forbids asking {host}"
    try:
        request = urllib.request.Request(url, method="HEAD")
        urllib.request.urlopen(request, timeout=settings.scaled(_SECONDS_TO_ANSWER)).close()
    except urllib.error.HTTPError as error:
        error.close()
        return f"{host} answers {error.code}"
    except (OSError, http.client.HTTPException):
        return f"{host} cannot be reached"
    return None


def download(job: Job, release: str, commands: Sequence[str]) -> None:
    """Put these programs into the job's `bin`. Nothing is unpacked before it has been checked."""
    url, archive = _url(release), job.folder / "server.tar.gz"
    expected = DIGESTS.get((release, machine.architecture()))
    if not expected:
        _save(job, f"{url}.sha512", archive)
        expected = archive.read_text(encoding="utf-8", errors="replace").strip().partition(" ")[0]
    _save(job, url, archive)
    with archive.open("rb") as file:
        found = hashlib.file_digest(file, "sha512").hexdigest()
    if found != expected:
        archive.unlink()
        raise HarnessError(
            f"what {downloads.host_of(url)} delivered has another digest than the release. "
            f"Run again, or check your proxy and {settings.MIRROR}."
        )
    _unpack(archive, commands, job.folder / "bin")
    archive.unlink()


def _url(release: str) -> str:
    home = settings.kubernetes_mirror() or _HOME
    return f"{home}/v{release}/kubernetes-server-linux-{machine.architecture()}.tar.gz"


def _save(job: Job, url: str, path: Path) -> None:
    host, patience = downloads.host_of(url), settings.scaled(downloads.PATIENCE)
    try:
        with urllib.request.urlopen(url, timeout=patience) as answer, path.open("wb") as file:
            while piece := answer.read(_PIECE):
                file.write(piece)
                job.log.write_text(f"{file.tell() // 10**6} MB\n", encoding="utf-8")
    except TimeoutError:
        raise downloads.StalledError(
            f"nothing has come for {patience:.0f} s from {host}. "
            "Check that it answers, and run again."
        ) from None
    except (urllib.error.URLError, http.client.HTTPException, ConnectionError) as error:
        raise HarnessError(f"{host} did not deliver {Path(url).name}: {error}") from None


def _unpack(archive: Path, commands: Sequence[str], folder: Path) -> None:
    wanted = {f"kubernetes/server/bin/{command}": folder / command for command in commands}
    folder.mkdir()
    with tarfile.open(archive, "r|gz") as members:
        for member in members:
            if member.name in wanted and (content := members.extractfile(member)):
                program = wanted.pop(member.name)
                with program.open("wb") as file:
                    shutil.copyfileobj(content, file)
                program.chmod(0o755)
    if wanted:
        raise HarnessError(f"its archive lacks {', '.join(wanted)}.")
