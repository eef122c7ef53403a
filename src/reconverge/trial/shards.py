"""Divide a run's trials among machines. Each works the same division out for itself."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean, median

from reconverge.base.errors import BadInputError
from reconverge.reports.results.result import Result
from reconverge.reports.results.summary import Shards
from reconverge.trial.case import Case


@dataclass(frozen=True)
class Shard:
    number: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        found = re.fullmatch(r"(\d+)/(\d+)", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise BadInputError(f"--shard: {text!r} names no shard. Write one such as 1/3.")
        return cls(int(found[1]), int(found[2]))

    def among(
        self, tests: Sequence[tuple[str, Case | None]], recorded: Sequence[Result]
    ) -> tuple[list[bool], Shards]:
        """Whether each test is in this shard."""
        if len(tests) < self.count:
            raise BadInputError(f"--shard: {len(tests)} trials cannot fill {self.count} shards.")
        owners = divide(_weights([case for _, case in tests], recorded), self.count)
        whole = repr([(name, owner) for (name, _), owner in zip(tests, owners, strict=True)])
        division = hashlib.sha256(whole.encode()).hexdigest()[:12]
        shards = Shards(count=self.count, present=[self.number], division=division)
        return [owner == self.number for owner in owners], shards


def divide(weights: Sequence[float], count: int) -> list[int]:
    """The shard of each test. A shard is a run of neighbours, which share builds and baselines."""
    owners: list[int] = []
    total, done = sum(weights), 0.0
    for index, weight in enumerate(weights):
        previous = owners[-1] if owners else 0
        ideal = int((done + weight / 2) / total * count) + 1
        # No shard may be skipped, or be left with nothing.
        owners.append(
            min(count, previous + 1, max(ideal, previous, count - len(weights) + index + 1))
        )
        done += weight
    return owners


def _weights(cases: Sequence[Case | None], recorded: Sequence[Result]) -> list[float]:
    times = defaultdict(list)
    for result in recorded:
        for version in (result.version, None):
            times[result.target, version, result.workload, result.fault].append(result.seconds)
    usual = median([result.seconds for result in recorded] or [1.0])

    def weight(case: Case) -> float:
        keys = ((case.target.name, v, case.workload, case.plan.name) for v in (case.version, None))
        return next((mean(times[key]) for key in keys if key in times), usual)

    return [max(0.1, weight(case) if case else 0.0) for case in cases]
