"""The `.gitignore` files that bear on a folder."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from pathspec import GitIgnoreSpec

from rocm_lsp.features.files import sources
from rocm_lsp.features.files.patterns import compile_patterns
from rocm_lsp.features.files.repository import is_repository, repository_of


class GitIgnores(Struct, frozen=True):
    layers: tuple[tuple[Path, GitIgnoreSpec], ...] = ()
    """Each file's folder and patterns, the innermost first."""

    @classmethod
    def above(cls, start: Path) -> "GitIgnores":
        """Those of the repository around `start`, less any that would hide `start` itself."""
        ignores = cls()
        repository = repository_of(start.parent)
        for folder in reversed(start.parents):
            if repository and folder.is_relative_to(repository):
                ignores = ignores.entering(folder)
        return cls(
            tuple(layer for layer in ignores.layers if not cls((layer,)).hide(start, folder=True))
        )

    def entering(self, folder: Path) -> "GitIgnores":
        outer = _layer(folder, ".git/info/exclude") if is_repository(folder) else self.layers
        return GitIgnores(_layer(folder, ".gitignore") + outer)

    def hide(self, path: Path, *, folder: bool) -> bool:
        for base, patterns in self.layers:
            name = path.relative_to(base).as_posix()
            verdict = patterns.check_file(f"{name}/" if folder else name).include
            if verdict is not None:
                return verdict
        return False


def _layer(folder: Path, name: str) -> tuple[tuple[Path, GitIgnoreSpec], ...]:
    try:
        text = sources.read(folder / name).decode("utf-8-sig", "surrogateescape")
    except sources.SourceError:
        return ()
    return ((folder, compile_patterns(tuple(filter(_is_valid, text.splitlines())))),)


def _is_valid(line: str) -> bool:
    """Git passes over a pattern that it cannot read."""
    with suppress(ValueError):
        return bool(compile_patterns((line,)))
    return False
