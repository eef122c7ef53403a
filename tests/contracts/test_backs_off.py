from reconverge.contracts.backs_off import _own_share
from reconverge.history import records as r

from support import Story


def test_the_time_that_replies_took_counts_once_and_only_for_that_replica_in_that_span():
    story = Story()
    spans = [(0, 3, 0), (4, 6, 0), (5, 5.5, 0), (5.5, 7, 0), (7, 9, 1), (8, None, 0), (9.5, 12, 0)]
    for number, (asked, answered, instance) in enumerate(spans):
        story.add(r.Request(t=asked, id=number, verb="get", component="c", instance=instance))
        story.add(*[r.Reply(t=answered, id=number, status=500)] * bool(answered))
    history = story.until(20)
    assert _own_share(history, history.of(r.Request)[0], 2, 10) == 1 - (1 + 3 + 0.5) / 8
