from reconverge.history import records as r

import support
from support import recovered


def test_a_crash_comes_after_the_write_is_stored(runner):
    history = recovered(runner, "crash-after-write")
    assert [(reply.status, reply.stored) for reply in support.hit_replies(history)] == [(0, 201)]
    events = [(event.event, event.code) for event in history.of(r.Lifecycle)]
    assert events[2:] == [("exited", -9), ("started", None)]
