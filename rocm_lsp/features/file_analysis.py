"""Runs the rules over one version of a file that is not Python."""

import re
import traceback
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import starmap
from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.files.project_files import read_text, until_changed
from rocm_lsp.features.files.repository import repository_of
from rocm_lsp.features.results import Finding, Related
from rocm_lsp.features.suppression import Suppressions
from rocm_lsp.rules.project.remarks import Remark
from rocm_lsp.rules.project.words import may_matter
from rocm_lsp.semantics.domain.vendors import VENDORED, has_amd_twin, is_for_other_system, vendor_of
from rocm_lsp.syntax.formats import Format
from rocm_lsp.text.edits import Span
from rocm_lsp.text.lines import LineIndex

LARGEST_INCLUDE = 200_000

_INCLUDE = r"^[ \t]*(?:-r|--requirement|source|\.|bash|sh)[ =]*\S*?(?<![\w.-])"


class FileAnalysis:
    """One in no known format has no findings."""

    def __init__(self, kind: Format | None, path: Path, text: str, settings: Settings) -> None:
        self.format, self.path, self.text, self.settings = kind, path, text, settings
        self.lines = LineIndex(text)
        self.errors: list[str] = []
        self._included: dict[Path, str | None] = {}
        self._twins: dict[Path, str | None] | None = None
        """The files for AMD beside it, once they were looked for."""
        self.suppressions = Suppressions(self.lines, kind)
        found = self._find(kind) if kind and may_matter(text) else []
        found = [] if found and self.guard else found
        self.findings = self.suppressions.apply(found, settings, path, is_whole=not self.errors)

    @property
    def is_current(self) -> bool:
        """Whether the requirements files that it names, and its twins for AMD, are as they were."""
        if self._twins is not None and self._twins != _twins_of(self.path):
            return False
        return all(_read_included(path) == text for path, text in self._included.items())

    @property
    def inputs(self) -> set[Path]:
        """The files that it read or looked for, and its folder if it listed that."""
        listed = () if self._twins is None else (self.path.parent, *self._twins)
        return {*self._included, *listed}

    @cached_property
    def name(self) -> str:
        """The path from the top of the repository, or else of the project."""
        root = repository_of(self.settings.root) or self.settings.root
        inside = self.path.is_relative_to(root)
        return self.path.relative_to(root).as_posix() if inside else self.path.name

    @cached_property
    def guard(self) -> str:
        """Why the target is taken never to use this file, as a clause."""
        for part in reversed(self.name.split("/")):
            if vendor := vendor_of(part):
                return "its path shows that it is for another vendor" if vendor.is_foreign else ""
            if is_for_other_system(part, self.settings.platforms):
                return "its path shows that it is for another kind of machine"
            if part in VENDORED and self.format in (Format.DOCKERFILE, Format.YAML):
                return "it came with a copy of another project"
        self._twins = _twins_of(self.path)
        # A twin that includes this file only adds to it.
        include = re.compile(rf"{_INCLUDE}{re.escape(self.path.name)}", re.MULTILINE)
        is_replaced = any(not include.search(text or "") for text in self._twins.values())
        return "a file beside it takes its place on ROCm" if is_replaced else ""

    def _find(self, kind: Format) -> list[Finding]:
        from rocm_lsp.rules.project.files import check_file
        from rocm_lsp.rules.project.review import Review

        settings = self.settings
        review = Review(
            self.text, settings.gpus, settings.platforms, self.name, self._read, settings.pins
        )
        try:
            check_file(review, kind)
        except Exception:
            self.errors.append(f"Checking {self.path} failed:\n{traceback.format_exc()}")
        remarks = review.remarks
        return [
            replace(finding, related=tuple(starmap(self._related, remark.related.items())))
            for finding, remark in zip(as_findings(remarks), remarks, strict=True)
        ]

    def _related(self, span: Span, message: str) -> Related:
        return Related.at(self.path, self.lines, span, message)

    def _read(self, name: str) -> str | None:
        """Only from within the project. A command may run in the root, or beside its file."""
        root, folder = self.settings.root, self.path.parent
        for start in [folder] if self.format is Format.REQUIREMENTS else [folder, root]:
            try:
                path = (start / name).resolve()
            except (OSError, ValueError, RuntimeError):
                return None
            if path.is_relative_to(root.resolve()) or path.is_relative_to(folder.resolve()):
                self._included[path] = text = _read_included(path)
                if text is not None:
                    return text
        return None


def as_findings(remarks: Iterable[Remark]) -> list[Finding]:
    return [
        Finding(
            each.rule,
            each.verdict,
            each.message,
            each.span,
            sources=each.sources,
            fixes=partial(tuple, each.fixes),
        )
        for each in remarks
    ]


def _twins_of(path: Path) -> dict[Path, str | None]:
    try:
        siblings = list(path.parent.iterdir())
    except OSError:
        return {}
    return {each: _read_included(each) for each in siblings if has_amd_twin(path.name, [each.name])}


@until_changed
def _read_included(path: Path) -> str | None:
    try:
        return read_text(path) if path.stat().st_size <= LARGEST_INCLUDE else None
    except (OSError, ValueError):
        return None
