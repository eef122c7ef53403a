"""Real Chainsaw and real Ginkgo, as workloads, tell a planted bug from its sound twin."""

import subprocess

import pytest

from reconverge.programs import go

import support

pytestmark = [pytest.mark.verdicts, pytest.mark.slow]

GINKGO = """package e2e

import (
	"os/exec"
	"testing"

	. "github.com/onsi/ginkgo/v2"
)

func TestWidgets(t *testing.T) { RunSpecs(t, "widgets") }

func kubectl(words ...string) {
	if said, err := exec.Command("kubectl", words...).CombinedOutput(); err != nil {
		Fail(string(said))
	}
}

var _ = It("makes a widget Ready", func() {
	kubectl("apply", "--filename=../widget.yaml")
	kubectl("wait", "widgets/one", "--for=condition=Ready", "--timeout=5s")
})
"""


@pytest.mark.parametrize("tool", ["chainsaw", "ginkgo"])
@pytest.mark.parametrize(("defect", "verdict"), [("", "passed"), ("gives-up", "failed")])
def test_a_suite_under_a_fault(runner, tmp_path, *, tool, defect, verdict):
    support.widgets(tmp_path, defect=defect, workloads={"own": [{"suite": "e2e", "runner": tool}]})
    if tool == "ginkgo":
        (tmp_path / "e2e/widgets_test.go").write_text(GINKGO)
        for words in ("mod init e2e", "get github.com/onsi/ginkgo/v2@v2.32.0", "mod tidy"):
            subprocess.run([go.for_users(), *words.split()], cwd=tmp_path / "e2e", check=True)
    result = runner.run(support.case(tmp_path, "write-throttled"))
    assert (result.verdict, bool(result.hits)) == (verdict, True), result.message
    assert ("`suite e2e`, failed" in result.message) == bool(defect)
