"""A program has a problem exactly if it fails on ROCm. `benchmarks.oracle` takes a long sample."""

from .trials import disagreements, false_alarms, found, run_trials


def test_problems_agree_with_execution(tmp_path):
    trials = list(run_trials(range(250), tmp_path))
    shortest = "\n".join(map(str, disagreements(trials)[:5]))
    assert [str(trial) for trial in trials if trial.crashes] == []
    assert found(trials) >= 0.98, shortest
    assert false_alarms(trials) < 0.01, shortest
