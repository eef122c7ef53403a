"""What one try of a draft has shown."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from reconverge.kube.resources import Resource
from reconverge.scaffold.workloads import Life

Stage = Literal["install", "start", "sample", "work"]

_OF_THE_INSTALL = re.compile(r"cannot \w+ resource|failed calling webhook|conversion webhook")


@dataclass
class Sighting:
    life: Life
    """As far as the try has got, with what it has measured."""
    reached: Stage = "install"
    """The stage at which it stopped."""
    trouble: str = ""
    """Why it stopped before the work."""
    log: list[str] = field(default_factory=list)
    """The operator's."""
    complaint: str = ""
    """What its status, its Events or its log say is wrong with the sample."""
    refusals: list[str] = field(default_factory=list)
    """What the API server said to those of its writes and watches that it did not allow."""
    unserved: list[Resource] = field(default_factory=list)
    """What it tried to list, and the cluster does not have. Their kinds are not known."""
    watches_only: str = ""
    """A namespace, if that is the only one in which it watches the sample's kind."""
    made: Counter[str] = field(default_factory=Counter)
    """How many objects of each resource it made for the sample."""
    changed: list[str] = field(default_factory=list)
    """The other objects that it changed, and the sample if it did more than report on it."""
    reports: bool = False
    """Whether it wrote the sample's status."""
    edited_path: str = ""
    edit_changes: list[str] = field(default_factory=list)
    """The children that it changed after the edit."""
    blocks_run: int = 0
    unanswered: str = ""
    """How it has tried to reach pods, which run nothing on the simulated node."""

    @property
    def is_meaningful(self) -> bool:
        """Whether it did some work. A status alone counts only if it follows an edit too."""
        if self.reached != "work":
            return False
        answers = self.reports and bool(self.life.edit) and not self.complaint
        return bool(self.made or self.changed or self.edit_changes or answers)

    @property
    def blames_the_install(self) -> bool:
        """Whether it could not work for want of a role or of a webhook."""
        said = " ".join([self.trouble, *self.refusals])
        return not self.is_meaningful and bool(_OF_THE_INSTALL.search(said))

    @property
    def worth(self) -> tuple[int, ...]:
        """Higher for a sample that makes the operator do more."""
        return (
            self.is_meaningful,
            ("install", "start", "sample", "work").index(self.reached),
            bool(self.life.done) or not self.complaint,
            bool(self.edit_changes),
            self.life.is_deleted,
            len(self.made),
            bool(self.life.sample.path),
            self.blocks_run,
            self.made.total(),
        )
