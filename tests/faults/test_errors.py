import pytest

import support
from support import recovered


@pytest.mark.parametrize("status", [429, 500, 503, 504])
def test_an_error_never_reaches_the_server(runner, status):
    fault = {"inject": "error", "status": status, "match": {"verb": "write"}, "end": {"count": 2}}
    replies = support.hit_replies(recovered(runner, fault))
    assert [(reply.status, reply.stored) for reply in replies] == [(status, 0)] * 2


def test_a_lost_reply_is_of_a_stored_write(runner):
    replies = support.hit_replies(recovered(runner, "lost-reply"))
    assert [(reply.status, reply.stored) for reply in replies] == [(0, 201), (0, 200), (0, 200)]


def test_a_429_can_be_plain_text(runner):
    fault = {"inject": "error", "status": 429, "plain": True, "end": {"count": 1}}
    (reply,) = support.hit_replies(recovered(runner, fault))
    assert (reply.status, reply.message) == (429, "Too many requests, please try again later.")
