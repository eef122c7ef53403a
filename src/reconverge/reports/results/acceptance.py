"""A failure that the user accepted after its run. The run keeps it, to be judged again with."""

from typing import Any

from pydantic import BaseModel

from reconverge.history.history import History
from reconverge.history.records import ContractAdded


class Acceptance(BaseModel):
    target: str
    bugs: list[dict[str, Any]] = []
    """As they were added to known-bugs.yaml."""
    contracts: list[dict[str, Any]] = []
    """The entries with an `ignore`, as they were added to the target file."""

    def amend(self, history: History) -> None:
        """Make a history that has been read say what it would with these. Its file stays."""
        header = history.header
        if header.target != self.target:
            return
        header.bugs += self.bugs
        for entry in self.contracts:
            asked = {"workloads": header.workload, "plans": header.plan, "versions": header.version}
            if any(name not in entry.get(key, [name]) for key, name in asked.items()):
                continue
            for added in history.of(ContractAdded):
                if added.contract == entry["name"]:
                    added.settings["ignore"], added.reason = entry["ignore"], entry["reason"]
