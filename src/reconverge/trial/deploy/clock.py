"""The line to an instrumented Go process, over which its clocks are moved on."""

import contextlib
import socket
from pathlib import Path

# The process itself gives up after a second, unless it is frozen or starved.
_PATIENCE = 10.0


class Clock:
    """One replica's. Its process connects as it starts, and so does each one after a restart."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listener = socket.socket(socket.AF_UNIX)
        self._lines: list[socket.socket] = []
        self._listener.setblocking(False)
        # A path may be too long for a socket. Then no process connects.
        with contextlib.suppress(OSError):
            path.unlink(missing_ok=True)
            self._listener.bind(str(path))
            self._listener.listen()

    def is_connected(self) -> bool:
        """Whether any process has connected."""
        with contextlib.suppress(OSError):
            while True:
                line, _ = self._listener.accept()
                line.settimeout(_PATIENCE)
                self._lines.append(line)
        return bool(self._lines)

    def skip(self, seconds: float, *, wall_ahead: float = 0.0) -> bool:
        """Return False if the process was not idle, or has gone.

        Its wall clock is then ahead of the real one by `wall_ahead`, until the next skip.
        """
        self.is_connected()
        while self._lines:
            with contextlib.suppress(ConnectionError, TimeoutError):
                self._lines[0].sendall(b"%d %d\n" % (round(seconds * 1e9), wall_ahead))
                if answer := self._lines[0].recv(16):
                    return answer == b"true\n"
            self._lines.pop(0).close()
        return False

    def close(self) -> None:
        for line in (self._listener, *self._lines):
            line.close()
