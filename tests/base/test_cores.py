"""How busy the cores are."""

from reconverge.base import cores


def test_cores_are_spare_only_after_enough_idle_samples_in_a_row(monkeypatch):
    idle = [0, 50, 100, 100, 150, 200, 250]
    monkeypatch.setattr(cores, "_ticks", iter(zip(idle, range(0, 700, 100), strict=True)).__next__)
    watched, answers = cores.IdleCores(), []
    for _ in idle[1:]:
        watched.sample()
        answers.append(watched.take_spare(3))
    assert (answers, watched.take_spare(1)) == ([False] * 5 + [True], False)
