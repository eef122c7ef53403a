import pytest

from reconverge.clusters.choice import ClusterChoice
from reconverge.trial.runner import Runner

import support

pytestmark = pytest.mark.cluster


def test_a_new_cluster_collects_for_an_owner_that_no_delete_step_removes(tmp_path):
    steps = [{"apply": "widget.yaml"}, {"wait": "widgets/one", "for": "condition=Ready"}]
    steps += [{"run": ["kubectl", "delete", "widget", "one"]}]
    steps += [{"wait": "configmaps/one", "for": "delete", "timeout": "4s"}]
    target = support.widgets(tmp_path / "widgets", workloads={"create": steps})
    with Runner(tmp_path / "run", ClusterChoice("embedded")) as runner:
        result = runner.run(support.case(target))
    assert result.verdict == "passed", result.message
