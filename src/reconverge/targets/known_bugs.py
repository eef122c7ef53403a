"""Upstream bugs, recorded beside a target."""

from pydantic import Field

from reconverge.base.documents import Model, Text, Texts

FILE = "known-bugs.yaml"


class KnownBug(Model):
    title: str
    link: str = ""
    """None, if it has not been reported yet."""
    evidence: str = ""
    versions: Texts
    contracts: Texts = Field(min_length=1)
    """The contracts that it breaks."""
    symptom: Texts = ("",)
    """Each break must show one of these, so that another bug is not taken for this one."""
    workload: Text
    plan: Text
    """With `workload`, the trial that shows it every time."""


class KnownBugs(Model):
    bugs: tuple[KnownBug, ...] = ()
