from pathlib import Path

import pytest

from reconverge.base import yaml_loader
from reconverge.base.errors import BadInputError


def load(text, *, as_kubectl):
    documents = yaml_loader.load_all(Path("f.yaml"), text, as_kubectl=as_kubectl)
    return [document.value for document in documents]


@pytest.mark.parametrize(
    ("text", "ours", "kubectls"),
    [
        ("on: no", {"on": "no"}, {"true": False}),
        ("a: 1e3", {"a": "1e3"}, {"a": 1000}),
        ("a: 12:30", {"a": "12:30"}, {"a": "12:30"}),
        ("a: 0644", {"a": 420}, {"a": 420}),
        ("<<: [{a: 1, b: 1}, {b: 2}]\na: 3", {"a": 3, "b": 1}, {"a": 3, "b": 1}),
    ],
)
def test_unquoted_words_are_read_as_each_kind_of_file_means_them(text, ours, kubectls):
    assert load(f"---\n{text}\n---\n", as_kubectl=False) == [ours]
    assert load(f"---\n{text}\n---\n", as_kubectl=True) == [kubectls]


def test_only_kubectl_takes_a_repeated_key():
    assert load("a: 1\na: 2", as_kubectl=True) == [{"a": 2}]
    with pytest.raises(BadInputError, match=r"f\.yaml:2: the key 'a' is repeated"):
        load("a: 1\na: 2", as_kubectl=False)


@pytest.mark.parametrize("as_kubectl", [False, True])
@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("b: &b [*b]", "an alias refers to itself"),
        ("b: {{name}}", "a value that begins with { needs quotes"),
        ("<<: 1", "<< can merge only mappings"),
        ("b: !!int x", "'x' cannot be read"),
        ("b: c: d", "not valid YAML: .* Check its indentation"),
        ("\tb: c", "not valid YAML: .* Indent with spaces"),
    ],
)
def test_a_mistake_is_told_with_its_line(as_kubectl, line, said):
    with pytest.raises(BadInputError, match=rf"f\.yaml:2: {said}"):
        load(f"a: 1\n{line}\n", as_kubectl=as_kubectl)
