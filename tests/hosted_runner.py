"""A stand-in for GitHub's runner: it plays action.yml, with caches that are scoped as GitHub's."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from reconverge.base import bundled

ACTION = yaml.safe_load((bundled.ROOT / "action.yml").read_text())
DEFAULT_BRANCH = "refs/heads/main"


@dataclass
class Job:
    context: dict
    printed: str = ""
    is_green: bool = True
    saved: list = field(default_factory=list)
    """The keys of the caches that it saved."""
    artifact: Path | None = None

    def value(self, expression):
        """As much of GitHub's language as the action uses."""
        names = r"\b(?:github|inputs|runner|steps)(?:\.[\w-]+)+"
        python = re.sub(names, lambda name: repr(self.context.get(name[0], "")), expression)
        for theirs, ours in (("!cancelled()", "True"), ("&&", "and"), ("||", "or")):
            python = python.replace(theirs, ours)
        return eval(python)

    def filled(self, text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(self.value(found[1])), str(text))


class GitHub:
    def __init__(self, folder, repository):
        self._folder, self._repository, self._caches = folder, repository, []

    def push(self, **inputs):
        return self._run(DEFAULT_BRANCH, "main", {}, inputs)

    def pull_request(self, branch, **inputs):
        base = self._git(self._repository, "rev-parse", "main")
        event = {"github.base_ref": "main", "github.event.pull_request.base.sha": base}
        return self._run(f"refs/pull/{branch}", branch, event, inputs)

    def _git(self, folder, *words):
        return subprocess.check_output(["git", *words], cwd=folder, text=True).strip()

    def _run(self, scope, branch, event, inputs):
        home = Path(tempfile.mkdtemp(dir=self._folder))
        checkout, temp = home / "my operator", home / "temp"
        temp.mkdir()
        clone = ["clone", "--quiet", "--depth=1", f"--branch={branch}", self._repository.as_uri()]
        self._git(home, *clone, checkout)
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
        job = Job({f"inputs.{name}": value for name, value in given.items()} | event)
        job.context |= {"runner.os": "Linux", "runner.arch": "X64", "runner.temp": str(temp)}
        job.context["github.sha"] = self._git(checkout, "rev-parse", "HEAD")
        job.context |= {"github.run_id": home.name, "github.run_attempt": "1"}
        variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(bundled.ROOT),
            "GITHUB_REF_NAME": branch,
            "GITHUB_STEP_SUMMARY": str(home / "summary.md"),
            "RUNNER_TEMP": str(temp),
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "X64",
        }
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "True").strip("${} ")
            if not (job.is_green or "cancelled()" in condition) or not job.value(condition):
                continue
            if "run" in step:
                outputs = self._shell(job, step, checkout, variables)
            else:
                outputs = self._use(job, step, scope)
            job.context |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in outputs.items()}
        return job

    def _shell(self, job, step, checkout, variables):
        temp, installed = Path(variables["RUNNER_TEMP"]), self._folder / "installed"
        # Only the first job really installs it.
        if step["name"] == "Install reconverge" and installed.exists():
            (temp / "reconverge").symlink_to(installed.resolve())
            return {}
        (output := temp / "output").write_text("")
        own = {name: job.filled(value) for name, value in step.get("env", {}).items()}
        path = f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=checkout,
            env=os.environ | variables | own | {"GITHUB_OUTPUT": str(output), "PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
        job.printed += done.stderr + done.stdout
        job.is_green &= not done.returncode
        if not installed.exists():
            installed.symlink_to(temp / "reconverge")
        lines = re.findall(r"(?ms)^(\w+)(?:=([^\n]*)|<<END\n(.*?)\nEND)$", output.read_text())
        return {name: short or long for name, short, long in lines}

    def _use(self, job, step, scope):
        keys = {name: job.filled(value) for name, value in step["with"].items()}
        action, path = step["uses"].partition("@")[0], Path(keys["path"])
        # The caches of builds are this machine's own, so only their keys are kept.
        is_copied = path.is_relative_to(self._folder)
        if action == "actions/upload-artifact":
            job.artifact = shutil.copytree(path, path.parents[2] / "artifact")
        elif action == "actions/cache/save":
            copy = shutil.copytree(path, path.parents[1] / "cache") if is_copied else None
            self._caches.insert(0, (scope, keys["key"], copy))
            job.saved.append(keys["key"])
        else:
            for prefix in (keys["key"], *keys["restore-keys"].splitlines()):
                for where, key, copy in self._caches:
                    if where in (scope, DEFAULT_BRANCH) and key.startswith(prefix):
                        if copy:
                            shutil.copytree(copy, path)
                        is_exact = str(key == keys["key"]).lower()
                        return {"cache-hit": is_exact, "cache-matched-key": key}
        return {}
