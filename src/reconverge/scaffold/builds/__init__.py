"""How a project's operator is built and started, with a module for each language."""

from reconverge.kube.resources import Object
from reconverge.scaffold.builds import go, image, java, python, rust
from reconverge.scaffold.builds.program import Program
from reconverge.scaffold.tree import Tree


def of(tree: Tree, container: Object) -> list[Program]:
    """The likeliest first. `container` is the one that it runs in, or empty."""
    # A project may have tools or examples in another language than that of its operator.
    languages = (python.with_kopf, go.of, java.of, rust.of, go.in_a_subfolder, python.without_kopf)
    found = next(filter(None, (language(tree, container) for language in languages)), [])
    return found or python.among_the_examples(tree) or image.of(tree, container)
