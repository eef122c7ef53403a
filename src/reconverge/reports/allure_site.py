"""The Allure report: the results of a run's parts together, and the site that Allure makes."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from reconverge.base import bundled, command, progress
from reconverge.base.errors import BadInputError, HarnessError
from reconverge.base.files import shown
from reconverge.reports import allure
from reconverge.reports.results import folder
from reconverge.reports.results.result import Result
from reconverge.reports.runs import Part

SITE = "allure"
_HISTORY = "allure-history.jsonl"
_CONFIG = {"name": "reconverge", "output": SITE, "historyPath": _HISTORY}


def write(saved: Sequence[Sequence[Part]], out: Path) -> bool:
    """Return whether there is a site. That takes the `allure` program, release 3."""
    results = out / folder.ALLURE
    results.mkdir()
    for part in saved[-1]:
        by_test = {result.test: result for result in part.summary.results}
        for path in part.folder.glob(f"{folder.ALLURE}/*"):
            if path.name.endswith("-result.json"):
                _copy_result(path, results / path.name, by_test)
            elif path.is_file():
                shutil.copyfile(path, results / path.name)
    shutil.copyfile(bundled.CATEGORIES, results / bundled.CATEGORIES.name)
    # Allure 2 finds the categories among the results, and Allure 3 wants them in its settings.
    categories = {"categories": json.loads(bundled.CATEGORIES.read_bytes())}
    (out / "allurerc.json").write_text(json.dumps(_CONFIG | categories))
    (out / _HISTORY).unlink(missing_ok=True)
    for earlier in (part.folder / _HISTORY for parts in saved[:-1] for part in parts):
        if earlier.is_file():
            shutil.copyfile(earlier, out / _HISTORY)
    if not (program := shutil.which("allure")):
        progress.say(
            f"for Allure's pages, run `npx allure generate {folder.ALLURE}` in {shown(out)}"
        )
        return False
    argv = [program, "generate", folder.ALLURE, "--output", SITE]
    command.output(argv, lambda said: HarnessError(f"allure failed: {said[-2000:]}"), cwd=out)
    return True


def _copy_result(source: Path, to: Path, by_test: dict[str, Result]) -> None:
    """With the verdict in the summary, which may have been judged again."""
    try:
        test = json.loads(source.read_bytes())
        labels = {label["name"]: label["value"] for label in test.get("labels", ())}
    except (ValueError, LookupError, AttributeError, TypeError):
        raise BadInputError(f"{shown(source)}: is damaged. Remove it.") from None
    result = by_test.get(labels.get(allure.TEST, "?"))
    if result and test.get("status") != allure.STATUS[result.verdict]:
        test["status"] = allure.STATUS[result.verdict]
        test["statusDetails"] = {"message": result.message}
    to.write_text(json.dumps(test), encoding="utf-8")
