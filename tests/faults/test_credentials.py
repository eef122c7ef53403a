import asyncio
from types import SimpleNamespace

from reconverge.faults.credentials import RotateToken
from reconverge.history import records as r
from reconverge.history.history import History


def test_the_old_token_holds_for_a_minute_though_one_client_has_the_new_one():
    history, revoked = History(), []
    history.now = lambda: 0.0

    def request(t):
        history._append(r.Request(t=t, id=len(history.records), verb="get", token="file"))

    request(0.0)
    credentials = SimpleNamespace(
        offer_new_tokens=lambda: request(1.0),
        revoke_old_token_files=lambda: revoked.append(history.on_its_clock(0, 0)),
    )
    actions = SimpleNamespace(
        credentials=credentials, skip=lambda s: history._append(r.Skip(since=0, seconds=s))
    )
    run = SimpleNamespace(history=history, actions=actions, record_hit=lambda: None)
    asyncio.run(RotateToken().begin(run))
    assert revoked == [65]
