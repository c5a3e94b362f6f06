"""`python -m benchmarks.oracle` compares our problems with what generated programs do when run."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.oracle.trials import disagreements, false_alarms, found, run_trials, verdicts


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.oracle", description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="how many programs")
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--show", type=int, default=8, help="how many disagreements to list")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the disagreements here")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        seeds = range(options.seed, options.seed + options.count)
        trials = list(run_trials(seeds, Path(folder).resolve()))
    wrong = disagreements(trials)
    if wrong:
        _print_table("Plot", trials, lambda program: program.plot)
        _print_table("Link", trials, lambda program: program.links)
        _print_table("Route", trials, lambda program: program.routes)
    for trial in wrong[: options.show]:
        print(trial, end="\n\n")
    if options.keep:
        for trial in wrong:
            root = options.keep / str(trial.program.seed)
            trial.program.write(root)
            (root / "trial.txt").write_text(f"{trial}\n", encoding="utf-8")

    failing = sum(bool(trial.failure) for trial in trials)
    print(f"Found: {found(trials):.1%} of {failing} programs that fail")
    print(f"False alarms: {false_alarms(trials):.1%} of {len(trials) - failing} that work")
    print(f"Crashes: {sum(bool(trial.crashes) for trial in trials)}")
    for label, is_failing in (("fail", True), ("work", False)):
        shares = verdicts(trials, failing=is_failing).items()
        print(f"Plans of those that {label}:", ", ".join(f"{s:.1%} {v}" for v, s in shares))


def _print_table(title, trials, labels_of):
    """The worst first, and without those that always agree."""
    groups = defaultdict(list)
    for trial in trials:
        for label in dict.fromkeys(labels_of(trial.program)):
            groups[label].append(trial)
    rates = {label: len(disagreements(group)) / len(group) for label, group in groups.items()}
    print(f"{title:<34}{'Programs':>9}{'Wrong':>7}{'Missed':>8}{'False':>7}")
    for label in sorted(filter(rates.get, rates), key=rates.get, reverse=True):
        wrong = disagreements(groups[label])
        missed = sum(bool(trial.failure and not trial.problems) for trial in wrong)
        alarms = sum(bool(trial.problems and not trial.failure) for trial in wrong)
        print(f"{label:<34}{len(groups[label]):>9}{rates[label]:>7.0%}{missed:>8}{alarms:>7}")
    print()


if __name__ == "__main__":
    main()
