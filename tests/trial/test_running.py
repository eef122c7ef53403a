import dataclasses

import support

IN_REAL_TIME = [{"name": "stays-settled", "drop": True, "reason": "Then no wait is cut short."}]


def test_a_search_does_not_wait_for_the_end_state_of_a_trial_that_is_sure_to_fail(runner, tmp_path):
    never = {"name": "never", "of": "widgets/one", "for": "condition=Ready=False"}
    target = support.widgets(tmp_path, defect="remembers", more_contracts=IN_REAL_TIME)
    spec = (target / "target.yaml").read_text().replace("within: 2s", "within: 10m")
    (target / "target.yaml").write_text(spec)
    refusal = {"inject": "error", "status": 500, "match": {"verb": "create"}, "end": {"count": 1}}
    case = dataclasses.replace(support.case(target, refusal), ends_early=True)
    result = runner.run(case, lambda trial: trial.expect(never.pop("name"), **never))
    outcomes = {contract.name: contract.outcome for contract in result.contracts}
    assert (outcomes["never"], outcomes["same-end-state"]) == ("broken", "unknown")


def test_nor_for_one_whose_duplicate_no_further_baseline_could_excuse(runner, tmp_path):
    target = support.widgets(tmp_path, defect="random-names", more_contracts=IN_REAL_TIME)
    stale = {"inject": "watch-hold", "match": {"resource": "configmaps"}, "end": {"duration": 1}}
    assert len(list(runner.baselines.extra(support.case(target)))) == 6
    spec = (target / "target.yaml").read_text().replace("within: 2s", "within: 10m")
    (target / "target.yaml").write_text(spec)
    result = runner.run(dataclasses.replace(support.case(target, stale), ends_early=True))
    outcomes = {contract.name: contract.outcome for contract in result.contracts}
    assert (outcomes["no-duplicates"], outcomes["same-end-state"]) == ("broken", "unknown")
