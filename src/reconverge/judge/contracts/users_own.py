"""What the contracts that a user writes have in common."""

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from reconverge.judge.contracts.contract import Contract
from reconverge.judge.contracts.outcome import Outcome


class UsersContract(Contract):
    title: SkipJsonSchema[str] = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    """The `name` that the user gave it."""
    written_at: SkipJsonSchema[str] = ""
    """The file and line of its entry."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.title

    def reads_each_version_of(self, resource: str) -> bool:
        return True

    def _mistaken(self, said: str, where: str = "") -> Outcome:
        return Outcome.unknown(": ".join(filter(None, (where or self.written_at, said))))
