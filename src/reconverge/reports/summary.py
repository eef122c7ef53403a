"""summary.json: every result of a run."""

from pathlib import Path

from pydantic import BaseModel

from reconverge.base.files import write_whole
from reconverge.trial.result import LeftOut, Result

FILE = "summary.json"
FORMAT = 1


class Summary(BaseModel):
    format: int = FORMAT
    finished: bool = False
    """Whether every selected trial was run or left out."""
    results: list[Result] = []
    left_out: list[LeftOut] = []

    def write(self, folder: Path) -> None:
        write_whole(folder / FILE, self.model_dump_json(indent=1) + "\n")

    @property
    def exit_code(self) -> int:
        verdicts = {result.verdict for result in self.results}
        if "failed" in verdicts:
            return 1
        if any(result.bad_input for result in self.results):
            return 2
        return 3 if "inconclusive" in verdicts or not verdicts or not self.finished else 0
