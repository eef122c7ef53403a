"""`--hold`, `--attach` and `--pdb`: the trials at which a person is present."""

import dataclasses
import os

import pytest

from reconverge.base import keyboard
from reconverge.trial import hold
from reconverge.trial.case import Case

RAISED = pytest.StashKey[BaseException]()
"""What a scenario raised, so that pdb can open in its frame."""
_PDB = "pdbinvoke"


def is_interactive(config: pytest.Config) -> bool:
    return bool(config.option.hold or config.option.attach)


def listen_to_the_keyboard(config: pytest.Config) -> None:
    """Call it while pytest captures no output. It has replaced stdin even so."""
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.suspend_global_capture(in_=True)
        keyboard.listen_on(stdin := os.dup(0))
        capture.resume_global_capture()
        capture.suspend_global_capture()
        config.add_cleanup(lambda: os.close(stdin))
        config.add_cleanup(lambda: keyboard.listen_on(0))


def as_asked(case: Case, item: pytest.Item) -> Case:
    given = item.config.option
    if getattr(given, "usepdb", False):
        case = dataclasses.replace(case, hold=lambda why: _open_pdb(item, why))
    elif given.hold:
        case = dataclasses.replace(case, hold=hold.until_enter)
    return dataclasses.replace(case, attach=given.attach)


def _open_pdb(item: pytest.Item, why: str) -> None:
    """Stop as pytest would after the failure, but while the cluster is still running."""

    def fail() -> None:
        raise item.stash.get(RAISED, AssertionError(why))

    call, plugins = pytest.CallInfo.from_call(fail, "call"), item.config.pluginmanager
    report = pytest.TestReport.from_item_and_call(item, call)
    item.ihook.pytest_exception_interact(node=item, call=call, report=report)
    # Otherwise pytest would stop again when the failure is reported.
    stopper = plugins.unregister(name=_PDB)
    item.addfinalizer(lambda: plugins.register(stopper, _PDB))
