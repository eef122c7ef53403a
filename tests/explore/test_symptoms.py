from reconverge.explore import symptoms
from reconverge.judge.contracts.outcome import ContractViolation, ObjectRef


def test_a_symptom_is_the_same_whatever_the_names_and_times():
    def symptom(name, since, reason):
        wording, subject = "{object} was not Ready after {since}.", ObjectRef("pods", name=name)
        found = ContractViolation(
            "converges", wording, subject, reason=reason, details={"since": since}
        )
        return symptoms.of([found])

    assert symptom("a-x7k2p", "step 2 began", "Stuck") == symptom(
        "a-9qq4z", "the last fault healed", "Stuck"
    )
    assert symptom("a", "step 2 began", "Stuck") != symptom("a", "step 2 began", "NoImage")
