import pytest

from reconverge.trial.surroundings.lives import renamed


@pytest.mark.parametrize(("has_a_namesake", "secret"), [(False, "log-1"), (True, "log")])
def test_a_copy_keeps_its_keys_and_its_references_to_others(has_a_namesake, secret):
    def named(name, secret):
        spec = {"log": {"secret": secret}, "selector": {"matchLabels": {"app": name}}}
        return {"metadata": {"name": name}, "spec": spec}

    copy = renamed(named("log", "log"), "log-1", has_a_namesake=has_a_namesake)
    assert copy == named("log-1", secret)
