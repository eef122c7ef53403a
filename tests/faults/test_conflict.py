import support
from support import recovered


def test_a_conflict_is_the_servers_own(runner):
    replies = support.hit_replies(recovered(runner, "write-conflict"))
    assert [(reply.status, reply.stored) for reply in replies] == [(409, 409)] * 3
    assert all("the object has been modified" in reply.message for reply in replies)


def test_already_exists_is_the_servers_own(runner):
    (reply,) = support.hit_replies(recovered(runner, "already-exists"))
    assert (reply.stored, reply.message) == (409, 'configmaps "one" already exists')


def test_a_quota_conflict_stores_nothing(runner):
    (reply,) = support.hit_replies(
        recovered(runner, {"inject": "quota-conflict", "end": {"count": 1}})
    )
    assert (reply.status, reply.stored) == (409, 0)
