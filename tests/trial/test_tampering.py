from types import SimpleNamespace

from reconverge.trial import tampering

from stories import Run


def test_the_second_edit_goes_to_the_child_that_was_made_in_place_of_the_first(monkeypatch):
    edit, edited = {"metadata": {"labels": {"owner": "other"}}}, []
    run = Run().create("configmaps", "a-1", meta=edit["metadata"]).create("configmaps", "a-2")
    history = run.ready().end()
    history.add = lambda record: None
    objects = SimpleNamespace(patch=lambda reference, *_: edited.append(reference))
    monkeypatch.setattr(tampering, "await_rest", lambda *_: None)
    tampering.Tampering(history, objects, None, "configmaps/a-*", edit, 0)._damage(lambda _: None)
    assert edited == ["configmaps/a-2"]
