"""An install whose bundle image cannot be pulled says why, and fails at its deadline.

The promise is the `fails-by` contract in fixtures/olm/target.yaml.
"""

import pytest

WITH_A_DEADLINE = ["v0.24.0", "v0.38.0"]


@pytest.mark.trial("olm", plan="bundle-401", smoke=["v0.17.0", "v0.24.0"])
def test_fails_at_its_deadline_under_a_lasting_401(trial):
    """operator-lifecycle-manager#2093: the InstallPlan waited for ever."""
    trial.run()


@pytest.mark.trial(
    "olm",
    plan=["bundle-missing", "bundle-401-under-latency-and-conflicts"],
    versions=WITH_A_DEADLINE,
)
def test_still_fails_on_time(trial):
    trial.run()


@pytest.mark.trial("olm", plan="bundle-401-heals", versions=WITH_A_DEADLINE)
def test_installs_if_the_registry_heals_in_time(trial):
    trial.expect("never", "condition=Failed", of="jobs")
    trial.run()


@pytest.mark.trial("olm", plan="install-plan-reply-lost")
def test_makes_one_install_plan(trial):
    trial.run()


@pytest.mark.trial("olm", plan="install-plan-status-reply-lost")
def test_the_subscription_finds_its_install_plan(trial):
    trial.run()


@pytest.mark.trial("olm", plan="unpack-refused-for-a-while")
def test_goes_on_after_some_seconds_of_errors(trial):
    trial.run()
