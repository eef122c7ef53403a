"""Histories in which a target makes ConfigMaps, for the tests of contracts."""

from support import Story

CHILD = {"group": "", "resource": "configmaps"}


def obj(name, uid=None, owner=None, meta=None, **fields):
    owners = {"ownerReferences": [{"kind": "Widget", "name": owner, "uid": owner}]} if owner else {}
    return {
        "metadata": {
            "name": name,
            "namespace": "trial-0",
            "uid": uid or name,
            **owners,
            **(meta or {}),
        },
        **fields,
    }


def making(*objects, at=1, story=None):
    story = story or Story()
    for each in objects:
        story.write(at, "create", 201, **CHILD, name=each["metadata"]["name"])
        story.change(at, each, "ADDED", "configmaps")
    return story


def ending(*objects):
    return making(*objects).until(40, rest=2)
