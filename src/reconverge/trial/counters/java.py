"""Java, with JaCoCo. Its agent connects to us, and we ask it for its counters again and again."""

import contextlib
import functools
import re
import select
import shutil
import socket
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

from reconverge.base import command, git
from reconverge.base.errors import HarnessError
from reconverge.base.memory import until_an_edit
from reconverge.programs import pinned
from reconverge.targets.release import Release
from reconverge.trial.counters.language import (
    Counted,
    NotMeasuredError,
    ProcessStart,
    Reading,
    by_lines,
)

_OPTIONS = "JAVA_TOOL_OPTIONS"
_PACKAGE = re.compile(r"(?m)^\s*package\s+([\w.]+)")
_EVERY = 0.2
_PATIENCE = 5.0
# JaCoCo's files and its protocol have the same blocks. The first byte of each gives its kind.
_HEADER, _DUMP = b"\x01\xc0\xc0\x10\x07", b"\x40\x01\x00"
_SESSION, _CLASS, _DONE = b"\x10", b"\x11", b"\x20"


def prepare(release: Release) -> None:
    if not _sources(release):
        raise HarnessError("its checkout has no Java or Kotlin sources.")
    # A JVM that cannot load an agent does not start.
    agent = f"-javaagent:{pinned.jacoco_agent()}=output=none"
    command.output([_java(release), agent, "-version"], HarnessError, env={_OPTIONS: ""})


def _java(release: Release) -> Path:
    """The one that the target runs with, as far as its commands tell."""
    programs = (part.command[0] for part in release.target.spec.components.values() if part.command)
    return release.program(next((name for name in programs if Path(name).name == "java"), "java"))


def _sources(release: Release) -> dict[tuple[str, str], str]:
    assert release.own
    return _sources_in(release.own.folder, release.output)


@until_an_edit
@functools.cache
def _sources_in(folder: Path, _for_the_build: Path) -> dict[tuple[str, str], str]:
    """The path of each source file, by its package and its name. A test's file comes last."""
    listed = git.ask(folder, "ls-files", "-z", "-co", "--exclude-standard").split("\0")
    paths = [folder / name for name in listed if name] or folder.rglob("*")
    found: dict[tuple[str, str], str] = {}
    sources = (path for path in paths if path.suffix in (".java", ".kt") and path.is_file())
    for path in sorted(sources, key=lambda path: ("test" in path.relative_to(folder).parts, path)):
        package = _PACKAGE.search(path.read_text(encoding="utf-8", errors="replace"))
        key = package[1] if package else "", path.name
        found.setdefault(key, path.relative_to(folder).as_posix())
    return found


@contextlib.contextmanager
def counting(start: ProcessStart, release: Release) -> Iterator[dict[str, str]]:
    if re.search(r"-javaagent:\S*jacoco", " ".join([*start.argv, *start.variables.values()])):
        raise NotMeasuredError("it runs with a JaCoCo agent of your own")
    stems = {f"{package}." if package else Path(name).stem for package, name in _sources(release)}
    widest = sorted(s for s in stems if not any(s != o and s.startswith(o) for o in stems))
    with start.listen() as listener, _collecting(listener, start.folder):
        address, port = listener.getsockname()
        options = (
            f"output=tcpclient,address={address},port={port}",
            f"includes={':'.join(f'{stem}*' for stem in widest)}",
            # A framework may change a class, and JaCoCo's report needs the bytes that ran.
            f"classdumpdir={start.folder / 'classes'}",
        )
        agent = f'"-javaagent:{pinned.jacoco_agent()}={",".join(options)}"'
        yield {_OPTIONS: f"{start.variables.get(_OPTIONS, '')} {agent}".lstrip()}


@contextlib.contextmanager
def _collecting(listener: socket.socket, folder: Path) -> Iterator[None]:
    """A start may run several JVMs, and each gets a file."""
    askers: list[threading.Thread] = []
    is_over = threading.Event()

    def accept() -> None:
        while not is_over.is_set():
            try:
                connection, _ = listener.accept()
            except OSError:
                is_over.wait(0.01)
                continue
            arguments = connection, folder / f"{len(askers)}.exec"
            askers.append(threading.Thread(target=_keep_asking, args=arguments, daemon=True))
            askers[-1].start()

    listener.settimeout(_EVERY)
    acceptor = threading.Thread(target=accept, name="jacoco", daemon=True)
    acceptor.start()
    try:
        yield
    finally:
        is_over.set()
        # On Linux this ends the wait for a connection, which would hold up a restart.
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        acceptor.join()
        for asker in askers:
            asker.join(_PATIENCE)


def _keep_asking(connection: socket.socket, file: Path) -> None:
    """Until the JVM ends. If it exits by itself, it sends its counters once more unasked."""
    classes: dict[bytes, bytes] = {}
    incoming = select.poll()
    incoming.register(connection, select.POLLIN)
    with contextlib.suppress(OSError, EOFError), connection, connection.makefile("rb") as stream:
        connection.sendall(_HEADER)
        while True:
            if not incoming.poll(_EVERY * 1000):
                connection.sendall(_DUMP)
            for identity, block in _classes_in_a_dump(stream):
                classes[identity] = block
    with contextlib.suppress(OSError):
        file.write_bytes(b"".join([_HEADER, *classes.values()]))


def _classes_in_a_dump(stream: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    while (kind := _take(stream, 1)) != _DONE:
        if kind == _HEADER[:1]:
            _take(stream, len(_HEADER) - 1)
        elif kind == _SESSION:
            _take_text(stream)
            _take(stream, 16)
        elif kind == _CLASS:
            identity = _take(stream, 8) + _take_text(stream)
            yield identity, kind + identity + _take_probes(stream)
        else:
            raise EOFError


def _take(stream: BinaryIO, size: int) -> bytes:
    if len(taken := stream.read(size)) < size:
        raise EOFError
    return taken


def _take_text(stream: BinaryIO) -> bytes:
    length = _take(stream, 2)
    return length + _take(stream, int.from_bytes(length))


def _take_probes(stream: BinaryIO) -> bytes:
    """Their number comes first, in seven bits to a byte. Then each has one bit."""
    number = _take(stream, 1)
    while number[-1] & 0x80:
        number += _take(stream, 1)
    count = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(number))
    return number + _take(stream, (count + 7) // 8)


def read(folder: Path, release: Release) -> Reading | None:
    assert release.own
    if not (dumps := sorted(folder.glob("*/*.exec"))):
        return None
    report = folder / "report.xml"
    argv: list[str | Path] = [_java(release), "-XX:TieredStopAtLevel=1", "-jar", pinned.jacoco()]
    argv += ["report", *dumps, "--classfiles", _one_of_each_class(folder), "--xml", report]
    command.output(argv, HarnessError, env={_OPTIONS: ""})
    sources, files = _sources(release), {}
    for package in ElementTree.parse(report).iter("package"):
        for file in package.iter("sourcefile"):
            if path := sources.get((package.attrib["name"].replace("/", "."), file.attrib["name"])):
                text = (release.own.folder / path).read_text(encoding="utf-8", errors="replace")
                ran = {int(line.attrib["nr"]): line.get("ci") != "0" for line in file.iter("line")}
                files[path] = Counted(text, ran)
    if not files:
        raise NotMeasuredError("it loaded no class with line numbers and a source in its checkout")
    return by_lines(files, release.own)


def _one_of_each_class(folder: Path) -> Path:
    """JaCoCo refuses two classes of one name. The agent saves each as NAME.ID.class."""
    chosen = {}
    # A kill may have cut one short.
    for path in sorted(folder.glob("*/classes/**/*.class"), key=lambda path: path.stat().st_size):
        chosen[path.relative_to(folder).parts[2:-1], path.name.partition(".")[0]] = path
    (together := folder / "classes").mkdir()
    for number, path in enumerate(chosen.values()):
        shutil.copyfile(path, together / f"{number}.class")
    return together
