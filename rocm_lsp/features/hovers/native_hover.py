"""Finds what hipify and HIP make of the name or the header at a place in CUDA C++."""

from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.knowledge.hip_names import hip_names
from rocm_lsp.rules.native.faults import fact
from rocm_lsp.semantics.domain.builds import Route
from rocm_lsp.semantics.project.compilations import jobs_reading, sources_of
from rocm_lsp.semantics.project.project import Project
from rocm_lsp.syntax.native.scanning import scan
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_REACH = 200
_SUBJECT = regex(r'#\s*include\s*[<"]([^>"\r\n]+)|((?:cub::|thrust::)?\w+)')


def subject_at(project: Project, path: Path, offset: int) -> tuple[Span, Entry] | None:
    jobs = jobs_reading(project, path)
    if not jobs and path.suffix not in (".cu", ".cuh"):
        return None
    text = project.text(path)
    if path.suffix == ".py":
        sources = ((job, source) for job in jobs for source in sources_of(project, job))
        jobs = [j for j, s in sources if s.path == path and 0 <= offset - s.start < len(s.text)]
        if not jobs:
            return None
    elif not scan(text).code[offset : offset + 1].strip():
        return None
    is_raw = bool(jobs) and all(job.recipe.route is Route.RAW for job in jobs)
    for found in _SUBJECT.finditer(text, max(offset - _REACH, 0), offset + _REACH):
        span = Span(*found.span(found.lastindex or 0))
        if span.start <= offset < span.end:
            entry = _of_header(found[1], is_raw) if found[1] else _of_name(found[2], is_raw)
            return (span, entry) if entry else None
    return None


def _of_header(name: str, is_raw: bool) -> Entry | None:
    renames = hip_names().renames
    new = renames.get(name) or renames.get(f"include <{name}") or renames.get(f"<{name}>")
    if new:
        return _renamed(name, new.removeprefix("include ").strip("<>"), is_raw)
    return catalogue().get(Kind.HEADER, name)


def _of_name(name: str, is_raw: bool) -> Entry | None:
    entry = catalogue().get(Kind.NATIVE, name) if "_" in name or not name.islower() else None
    if name in hip_names().lacking:
        return entry or fact("undeclared")
    if entry:
        # Whether this use is at fault is for a finding to say.
        return entry if entry.verdict is Verdict.WORKS else replace(entry, verdict=Verdict.ADVICE)
    new = hip_names().renames.get(name, name)
    return _renamed(name, new, is_raw) if new != name else None


def _renamed(old: str, new: str, is_raw: bool) -> Entry:
    entry = fact("raw-source" if is_raw else "renamed")
    return replace(entry, text=f"HIP's name for `{old}` is `{new}`. {entry.text}")
