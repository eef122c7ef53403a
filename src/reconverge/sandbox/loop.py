"""An asyncio event loop on a thread of its own, for the servers that run beside a test."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from reconverge.base.errors import HarnessError

T = TypeVar("T")

_PATIENCE = 120.0


class Loop:
    def __init__(self, on_trouble: Callable[[str], None]) -> None:
        self.asyncio = asyncio.new_event_loop()
        self._on_trouble = on_trouble
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="loop", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        """Run the loop. If anything but `close` stops it, report that and run it again."""
        while True:
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self.asyncio.run_forever()
            if self._closing:
                return
            self._on_trouble("the thread that runs the proxies was stopped.")

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Do work on the loop, from another thread, and return its result."""
        future = asyncio.run_coroutine_threadsafe(work, self.asyncio)
        try:
            return future.result(_PATIENCE)
        except TimeoutError:
            raise HarnessError(f"the harness hung in {work!r}.") from None
        finally:
            future.cancel()

    def close(self) -> None:
        self.run(_cancel_the_rest())
        self._closing = True
        self.asyncio.call_soon_threadsafe(self.asyncio.stop)
        self._thread.join()
        self.asyncio.close()


async def _cancel_the_rest() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
