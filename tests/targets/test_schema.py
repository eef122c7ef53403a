"""The JSON Schemas accept what the reader does, and refuse mistakes."""

import functools

import jsonschema
import pytest
import yaml

from reconverge.base import bundled
from reconverge.targets import schema


@functools.cache
def validator(file):
    jsonschema.Draft202012Validator.check_schema(schema.of(file))
    return jsonschema.Draft202012Validator(schema.of(file))


def mistakes(file, text):
    # To YAML 1.2, which editors read, a date is text.
    data = yaml.safe_load(text.replace("2019-11-13", "v2019"))
    return [error.message for error in validator(file).iter_errors(data)]


@pytest.mark.parametrize(
    ("file", "patterns"),
    [
        ("target", ["fixtures/*/target.yaml"]),
        ("plan", ["faults/*", "fixtures/*/plans/*"]),
        ("known-bugs", ["fixtures/*/known-bugs.yaml"]),
    ],
)
def test_every_bundled_file_is_valid(file, patterns):
    paths = [path for pattern in patterns for path in bundled.ROOT.glob(pattern)]
    assert paths
    assert {str(p): found for p in paths if (found := mistakes(file, p.read_text()))} == {}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("plan", "faults: [{inject: eror}]"),
        ("plan", "faults: [{inject: error, status: 418}]"),
        ("plan", "faults: [{inject: stall, mach: {}}]"),
        ("target", "{name: a, run: {command: [a]}, workloads: {w: [{wait: x}]}}"),
        ("target", "{name: a, run: {comand: [a]}, workloads: {w: [{delete: x/y}]}}"),
    ],
)
def test_a_mistake_is_marked(file, text):
    assert mistakes(file, text)
