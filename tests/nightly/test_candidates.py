"""Real projects, built from their source in place of the pinned release."""

import pytest

from reconverge.targets import release
from reconverge.targets import target as targets

import support

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("knative-serving", "knative.dev/serving"),
        ("revision-controller", "github.com/openshift/library-go"),
    ],
)
def test_a_checkout_of_the_newest_release_passes(tmp_path, name, module):
    target = targets.load(name)
    source = release.fetch(target, target.default_version, tmp_path).values[f"go:{module}"]
    words = [f"--workload={next(iter(target.spec.workloads))}", "--fault=write-conflict"]
    done = support.command("check", name, *words, f"--source={source}", "--out=run", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    (result,) = support.summary(tmp_path / "run")["results"]
    assert (result["version"], result["verdict"]) == ("candidate", "passed")
