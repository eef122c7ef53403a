"""Rules about the source that neither ruff nor the layer check can state."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import reconverge


def test_one_name_means_one_class():
    places = defaultdict(list)
    for path in Path(reconverge.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path.name)
    assert "History" in places
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


def test_importing_the_judge_loads_nothing_that_gets_programs_or_runs_clusters():
    script = "import sys, reconverge.judge.verdict; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "reconverge.judge.verdict" in loaded
    assert not {"rattler", "kubernetes", "reconverge.programs"} & set(loaded)
