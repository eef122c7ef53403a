"""An operator in none of the languages that we build runs as a pod."""

from reconverge.kube.resources import Object
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree

_IMAGE = "localhost/operator:dev"
_NO_SOURCE = (
    "no source was found, so this runs the published image and tests no edit of yours. "
    "To test a checkout, add `build`, and write `command` in place of this line"
)


def of(tree: Tree, container: Object) -> list[Program]:
    if not container:
        return []
    if (tree.root / "Dockerfile").is_file():
        # A Makefile's docker-build may push, and may ignore IMG.
        top = {"build": ["docker", "build", "--tag", _IMAGE, "."]}
        guesses = {"build": "how its image is built"}
        return [Program("its Dockerfile", top, {"image": _IMAGE}, guesses=guesses)]
    published = {"image": container.get("image") or _IMAGE}
    return [Program("its published image", {}, published, guesses={"image": _NO_SOURCE})]
