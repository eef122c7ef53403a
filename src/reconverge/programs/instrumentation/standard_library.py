"""Our changes to Go's standard library. Each is made whole or not at all.

Every line keeps its number, and no file is added, for the tools that read Go's source.
"""

import re
from pathlib import Path

ADDITIONS = {
    path.name.removesuffix(".go.txt"): path.read_text(encoding="utf-8")
    for path in sorted(Path(__file__).parent.glob("*.go.txt"))
}

_CLIENT, _NANOTIME, _TIME = "net/http/client.go", "runtime/time_nofake.go", "time/time.go"
_SEND = re.compile(r"(?m)^func send\(ireq \*Request, .*?\{ ?")
_PACKAGE = re.compile(r"(?m)^package \w+")
_WARNING = re.compile(r'fmt\.Fprintf\(os\.Stderr, "warning: GOCOVERDIR not set.*')
# The additions use these imports of client.go's, and bring the others.
_NEEDED = ("fmt", "net/url", "strings", "sync", "time")
# The clock reads the scheduler's own variables, so a release must be tried before it is listed.
_WITH_A_CLOCK = range(21, 28)


class Changes:
    def __init__(self, root: Path, minor_version: int) -> None:
        self.files: dict[str, str] = {}
        """The new text of each changed file, by its path under src."""
        self._source = root / "src"
        self._minor_version = minor_version

    def name_call_sites(self) -> bool:
        """The other changes need this one."""
        client = self._read(_CLIENT)
        if not _SEND.search(client) or any(f'"{name}"' not in client for name in _NEEDED):
            return False
        self._begin_each_request_with("ireq = reconvergeWithCallSites(ireq)")
        self._append(_CLIENT, "call_sites", "os", "regexp", "runtime")
        return True

    def save_counters(self) -> bool:
        places = ("internal/coverage/cfile/emit.go", "runtime/coverage/emit.go")
        emitter = next((file for file in places if _WARNING.search(self._read(file))), None)
        if not emitter:
            return False
        # Outside a trial, the program is to behave as usual.
        self.files[emitter] = _WARNING.sub("", self._read(emitter))
        self._append(_CLIENT, "counters", "runtime/coverage")
        return True

    def free_the_clock(self) -> bool:
        edits = {
            _NANOTIME: ("return nanotime1()", "return nanotime1() + reconvergeSkipped.Load()"),
            _TIME: (
                "mono -= startNano",
                "mono = runtimeNano() - startNano; sec += ReconvergeSecondsAhead.Load()",
            ),
        }
        is_known = all(self._read(file).count(old) == 1 for file, (old, _) in edits.items())
        if self._minor_version not in _WITH_A_CLOCK or not is_known:
            return False
        for file, (old, new) in edits.items():
            self.files[file] = self._read(file).replace(old, new)
        atomic = "internal/runtime/atomic"
        if not (self._source / atomic).is_dir():
            atomic = "runtime/internal/atomic"
        self._append(_NANOTIME, "clock_runtime", atomic)
        self._append(_TIME, "clock_time", "sync/atomic")
        self._begin_each_request_with("defer reconvergeCountRequest()()")
        self._append(_CLIENT, "clock", "net", "sync/atomic")
        return True

    def _read(self, file: str) -> str:
        if file in self.files:
            return self.files[file]
        path = self._source / file
        return path.read_text(encoding="utf-8") if path.is_file() else ""

    def _begin_each_request_with(self, statement: str) -> None:
        self.files[_CLIENT] = _SEND.sub(rf"\g<0> {statement};", self._read(_CLIENT), count=1)

    def _append(self, file: str, addition: str, *imports: str) -> None:
        """Each import gets a name of ours, since the file may have it already."""
        named = "".join(f'; import reconverge{Path(path).name} "{path}"' for path in imports)
        text = _PACKAGE.sub(rf"\g<0>{named}", self._read(file), count=1)
        self.files[file] = text + ADDITIONS[addition]
