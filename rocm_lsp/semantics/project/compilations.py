"""Which runs of the compiler read a file, and with what."""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from rocm_lsp.semantics.domain.builds import Options, Recipe, Source
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.native.preprocessor import HEADER
from rocm_lsp.semantics.project.builds import Job, Piece, builds_of
from rocm_lsp.semantics.project.kernel_literals import kernel_literals
from rocm_lsp.syntax.readers.cmake import read_cmake
from rocm_lsp.text.patterns import regex

if TYPE_CHECKING:
    from rocm_lsp.semantics.project.project import Project

_OF_ITS_OWN = regex("__global__|__device__|define")
_INCLUDE = regex(rf"include[ \t]*(?:{HEADER.pattern})")


def jobs_reading(project: Project, path: Path) -> list[Job]:
    if found := _readers(project).get(path):
        return found
    # A header that nothing includes is never compiled, unless its sources are yet to be written.
    # One under `include`, or in a Python package, is shipped for the builds of others.
    around = (up for up in path.parents if up.is_relative_to(project.root))
    is_shipped = any(up.name == "include" or project.exists(up / "__init__.py") for up in around)
    is_alone = path.suffix == ".cuh" and not is_shipped and not _readers(project)
    is_new = path.suffix.lower() == ".cu" and path not in project.native_files.all()
    recipe = _unlisted(project, path) if is_alone or is_new else None
    return [Job((Piece(path),), recipe)] if recipe else []


def compiled_by(project: Project, script: Path) -> dict[int, list[Path]]:
    """For each row that starts a build, the files that it compiles."""
    found = {}
    for (module, block, place), jobs in builds_of(project).sites.items():
        if module.path == script:
            row = module.document.row(block) + block.tree.range(block.tree.node_at(place))[0][0]
            found[row] = sorted({path for job in jobs for path in _files_of(project, job)})
    return found


def read_for(project: Project, source: Path) -> list[Path]:
    """The source and its headers, if it is compiled."""
    jobs = (job for job in jobs_reading(project, source) if job.pieces[0].path == source)
    return sorted({path for job in jobs for path in _files_of(project, job)})


def first_twin(project: Project, job: Job) -> Job:
    """Of the sources beside it that have the same headers and flags, and no kernel of their own."""

    def compute() -> dict[Job, Job]:
        firsts: dict[Hashable, Job] = {}
        twins = {}
        for each in dict.fromkeys(one for jobs in _readers(project).values() for one in jobs):
            piece = each.pieces[0]
            if piece.digest is None and not _OF_ITS_OWN.search(project.text(piece.path)):
                key = (piece.path.parent, each.recipe, *_includes(project, piece))
                twins[each] = firsts.setdefault(key, each)
        return twins

    return project.memo.get("twins", compute, dict[Job, Job]()).get(job, job)


def sources_of(project: Project, job: Job) -> list[Source]:
    found = (
        Source(path, project.text(path))
        if digest is None
        else kernel_literals(project.imported(path)).get(digest)
        for path, digest in job.pieces
    )
    return [*filter(None, found)]


def _readers(project: Project) -> dict[Path, list[Job]]:
    def compute() -> dict[Path, list[Job]]:
        jobs = [*builds_of(project).jobs]
        listed = {piece.path for job in jobs for piece in job.pieces}
        for path in project.native_files.all():
            if path.suffix == ".cu" and path not in listed and (recipe := _unlisted(project, path)):
                jobs.append(Job((Piece(path),), recipe))
        files = {job: _files_of(project, job) for job in jobs}
        # One source may include another, which is then no source of its own.
        included = {path for job in jobs for path in files[job] - {job.pieces[0].path}}
        readers: dict[Path, list[Job]] = {}
        for job in jobs:
            if job.pieces[0].path in listed or job.pieces[0].path not in included:
                for path in files[job].union(place.path for _, place in job.recipe.removals):
                    readers.setdefault(path, []).append(job)
        return readers

    return project.memo.get("readers", compute, {})


def _unlisted(project: Project, source: Path) -> Recipe | None:
    """For a source that no build is seen to take on ROCm. None if it is not built there."""
    builds = builds_of(project)
    is_left_out = source in builds.left_out and source not in builds.named
    files = project.native_files
    if is_left_out or source in builds.refused or files.is_copy or files.is_vendored(source):
        return None
    around = [each for each in source.parents if each.is_relative_to(project.index.top)]
    if any(_has_amd_twin(project, each) for each in around[:-1]):
        return None
    lists = [each / "CMakeLists.txt" for each in around]
    cmakes = [read_cmake(project.text(each)) for each in lists if project.exists(each)]
    if any(each.knows_hip for each in cmakes):
        return None  # It chooses sources and macros in a way that is not followed.
    for folder in around:
        for script, recipe in builds.open_ended.items():
            if script.is_relative_to(folder):
                return recipe
    is_unused = any(job.recipe.has_files for job in builds.jobs) and source not in builds.named
    return None if is_unused and not cmakes else Recipe()


def _has_amd_twin(project: Project, folder: Path) -> bool:
    siblings = project.entries(folder.parent) if vendor_of(folder.name).is_foreign else ()
    return any(vendor_of(name) is Vendor.AMD and "." not in name for name in siblings)


def _files_of(project: Project, job: Job) -> set[Path]:
    """All that it may read, whatever the conditions."""
    pending = [*job.pieces, *map(Piece, job.recipe.amd.forced)]
    found = {piece.path for piece in pending}
    while pending:
        new = _headers(project, pending.pop(), job.recipe.amd) - found
        found |= new
        pending += map(Piece, new)
    return found


def _headers(project: Project, piece: Piece, options: Options) -> set[Path]:
    def compute() -> set[Path]:
        files, named = project.native_files, _includes(project, piece)
        found = (files.header(name, piece.path if own else None, options) for name, own in named)
        return {header for header in found if header and not files.is_vendored(header)}

    return project.memo.get((piece, "headers", options.folders), compute, set())


def _includes(project: Project, piece: Piece) -> list[tuple[str, bool]]:
    def compute() -> list[tuple[str, bool]]:
        texts = (source.text for source in sources_of(project, Job((piece,), Recipe())))
        named = (each for text in texts for each in _INCLUDE.finditer(text))
        return [(each[1] or each[2], bool(each[1])) for each in named]

    return project.memo.get((piece, "includes"), compute, [])
