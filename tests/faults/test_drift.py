from reconverge.history import records as r

from support import recovered


def test_a_deleted_child_is_replaced_and_is_no_duplicate(runner):
    assert len(recovered(runner, "child-deleted").created("configmaps")) == 2


def test_an_edited_child_is_put_right(runner):
    history = recovered(
        runner, {"inject": "edit", "of": "configmaps", "with": {"data": {"size": "9"}}}
    )
    sizes = [
        c.object["data"]["size"]
        for c in history.of(r.Change)
        if c.identity[::2] == ("configmaps", "one")
    ]
    assert sizes == ["1", "9", "1"]
