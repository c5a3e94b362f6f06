"""The settings in force for one file. `configuration` finds them."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from rocm_lsp.features.files.patterns import compile_patterns
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import FAILING, Gpu, Release, Verdict, release_name
from rocm_lsp.knowledge.releases import NO_PINS, Pins
from rocm_lsp.knowledge.team_facts import NO_FACTS, TeamFacts
from rocm_lsp.rules.model import Rule
from rocm_lsp.semantics.domain.worlds import RELEASES

ALL = "ALL"
PLATFORMS = ("linux", "wsl", "windows")
USUAL_FLOOR = (2, 4)


class Settings(Struct, frozen=True, cache_hash=True):
    root: Path
    """The project's folder. Patterns are relative to it."""
    gpus: tuple[Gpu, ...]
    gpu_names: tuple[str, ...] = ()
    """As the user chose them, in the catalogue's spelling. Empty where `gpus` is not set."""
    platforms: tuple[str, ...] = ("linux", "wsl")
    min_torch: Release = USUAL_FLOOR
    pins: Pins = NO_PINS
    """From the project's own requirements."""
    facts: TeamFacts = NO_FACTS
    select: tuple[str, ...] = (ALL,)
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()
    exclude: tuple[str, ...] = ()
    fail_on: tuple[Verdict, ...] = FAILING
    inlay_hints: bool = True
    dim_branches: bool = True
    plan_lens: bool = True
    interpreter: Path | None = None
    """Whose packages to read. It is never run. A relative path starts at `root`."""
    file: Path | None = None
    """The configuration file that was read."""

    @classmethod
    def default(cls, root: Path) -> "Settings":
        return cls(root, catalogue().default_gpus)

    def enabled(self, rule: Rule, path: Path) -> bool:
        """The more specific of `select` and `ignore` wins, and `ignore` wins a tie."""
        selected = specificity(self.select, rule)
        if rule.verdict is Verdict.UNCHECKED:
            # Narrowing the selection must not make a file that was never checked look clean.
            selected = max(selected, 1)
        return selected > specificity(self.ignore, rule) and not any(
            specificity(selectors, rule) and self._matches((pattern,), path)
            for pattern, selectors in self.per_file_ignores
        )

    def singles_out(self, rule: Rule) -> bool:
        """Whether `select` names this rule or its family, rather than just everything."""
        return specificity(self.select, rule) > len("ROC")

    def describe_target(self) -> str:
        gpus, platforms = ", ".join(gpu.name for gpu in self.gpus), " and ".join(self.platforms)
        if self.gpus == self.default(self.root).gpus:
            gpus = f"{self.gpus[0].name} and every later AMD GPU"
        later = [each for each in RELEASES if each >= self.min_torch]
        newest = max(filter(self.pins.admits_torch, later), default=RELEASES[-1])
        end = "or later" if newest == RELEASES[-1] else f"to {release_name(newest)}"
        end = "only" if newest == self.min_torch != RELEASES[-1] else end
        return f"{gpus}, on {platforms}, with torch {release_name(self.min_torch)} {end}"

    def excludes(self, path: Path, *, folder: bool = False) -> bool:
        return bool(self.exclude) and self._matches(self.exclude, path, folder=folder)

    def _matches(self, patterns: tuple[str, ...], path: Path, *, folder: bool = False) -> bool:
        if path == self.root or not path.is_relative_to(self.root):
            return False
        name = path.relative_to(self.root).as_posix()
        return compile_patterns(patterns).match_file(f"{name}/" if folder else name)


def specificity(selectors: Iterable[str], rule: Rule) -> int:
    """How closely the best of the selectors names the rule; 0 if none does."""
    best = 0
    for selector in selectors:
        if selector == rule.name:
            return len(rule.code)
        if selector == ALL:
            best = max(best, 1)
        elif rule.code.startswith(selector):
            best = max(best, len(selector))
    return best
