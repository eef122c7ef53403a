"""Work that we do in place of a part of the cluster, in turn, on a thread of its own."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from reconverge.base.errors import explain
from reconverge.kube.client import RefusedError

_AFTER_A_REFUSAL = 1.0


class Chores:
    def __init__(self, title: str, on_trouble: Callable[[str], None]) -> None:
        self._title = title
        self._on_trouble = on_trouble
        self._worker = ThreadPoolExecutor(1, title)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def later(self, work: Callable[[], None], delay: float = 0.0) -> None:
        """It does not block, so the observer's thread may call it."""
        if delay:
            timer = threading.Timer(delay, self.later, [work])
            timer.daemon = True
            timer.start()
            return
        # A timer may outlast the cluster.
        with contextlib.suppress(RuntimeError):
            self._worker.submit(self._guarded, work)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            # A target's webhook may be down, or may guard its pods. A kubelet then asks again.
            if isinstance(error, RefusedError) and "webhook" in error.message:
                self.later(work, _AFTER_A_REFUSAL)
            else:
                self._on_trouble(f"{self._title} failed: {explain(error)}")
