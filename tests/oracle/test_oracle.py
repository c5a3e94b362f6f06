"""A program has a problem exactly if it fails on ROCm. `benchmarks.oracle` takes a long sample."""

import pytest

from .trials import disagreements, false_alarms, found, run_trials, verdicts


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return list(run_trials(range(250), tmp_path_factory.mktemp("oracle")))


def test_problems_agree_with_execution(trials):
    shortest = "\n".join(map(str, disagreements(trials)[:5]))
    assert [str(trial) for trial in trials if trial.crashes] == []
    assert found(trials) >= 0.98, shortest
    assert false_alarms(trials) < 0.01, shortest


def test_a_plan_agrees_with_execution(trials):
    """A wrong verdict that `check` shares is counted above."""
    wrong = (t for t in trials if t.agrees and t.verdict == ("clear" if t.failure else "blocked"))
    assert [(trial.program.seed, trial.program.routes) for trial in wrong] == []
    assert verdicts(trials, failing=True)["blocked"] >= 0.97
    assert verdicts(trials, failing=False)["clear"] >= 0.97
