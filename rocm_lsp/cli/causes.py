"""One problem per cause, where the cause spans files. A file's own analysis cannot list those."""

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.cli.reports import Diagnostic, FileReport, Note
from rocm_lsp.features.causes import FAILING_IMPORT, LACKING, waiting
from rocm_lsp.features.results import Obstacle
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.rules.context import NAMED_HERE, WRITTEN_HERE
from rocm_lsp.rules.model import SAME_CAUSE
from rocm_lsp.rules.native.codes import HALF_PRECISION, NVIDIA_HEADER, PTX, UNDECLARED
from rocm_lsp.rules.native.faults import fact
from rocm_lsp.semantics.domain.vendors import CUTLASS, NVIDIAS_SOURCES, Vendor, vendor_of

FEWEST_IN_PACKAGE = 5
"""Files that need one NVIDIA package, from which a package is taken to be written for it."""
_NEEDS_IT = "This needs it too."


def by_cause(reports: list[FileReport]) -> list[FileReport]:
    _list_dormant(reports)
    for join in (
        _join_backends,
        _join_packages,
        _join_lazy,
        _join_uses,
        _join_libraries,
        _join_undeclared,
        _join_kernels,
    ):
        join(reports)
    for report in reports:
        report.diagnostics = [
            replace(each, message=f"{each.message} {each.spread}") if each.spread else each
            for each in report.diagnostics
        ]
    return reports


def _list_dormant(reports: list[FileReport]) -> None:
    """Each problem that waits behind one in another file goes under that."""
    behind: dict[Obstacle, list[Note]] = {}
    for obstacle, note in (each for report in reports for each in report.dormant):
        behind.setdefault(obstacle, []).append(note)
    for report in reports if behind else ():
        for index, each in enumerate(report.diagnostics):
            alike = (note.location.row for note in each.notes if note.message == SAME_CAUSE)
            rows = (*range(each.start.row, each.end.row + 1), *alike)
            obstacles = (Obstacle(each.code, each.path, row - 1) for row in rows)
            if notes := [note for obstacle in obstacles for note in behind.pop(obstacle, ())]:
                report.diagnostics[index] = replace(each, notes=(*each.notes, *notes))


def _lacking(reports: list[FileReport]) -> list[Diagnostic]:
    return [each for report in reports for each in report.diagnostics if each.code in LACKING]


def _needed(found: Diagnostic) -> Hashable:
    """A package's modules share their sources, but so do libraries that have nothing in common."""
    return found.sources if found.code == FAILING_IMPORT else found.message


def _join_backends(reports: list[FileReport]) -> None:
    """Modules that import one another and need one package are guarded together."""
    stuck = {report.path: report.imports for report in reports if report.imports}
    failing = [each for each in _lacking(reports) if each.at_import]
    inside = {each.path for each in failing} | stuck.keys()
    groups = {path: {path} for path in inside}
    for path, imports in stuck.items():
        for other in imports & inside:
            if groups[path] is not groups[other]:
                groups[path] |= (merged := groups[other])
                groups |= dict.fromkeys(merged, groups[path])
    backends = {id(each): (id(groups[each.path]), _needed(each)) for each in failing}
    _join(reports, lambda each: backends.get(id(each)), 2, _NEEDS_IT, "that load together need it")


def _join_packages(reports: list[FileReport]) -> None:
    """The innermost packages that have enough files which need the same are one backend."""
    failing = _lacking(reports)
    around = {each.path: [*takewhile(_is_package, each.path.parents)] for each in failing}
    packages = sorted({up for ups in around.values() for up in ups}, key=lambda p: -len(p.parts))
    homes: dict[int, Hashable] = {}
    named: dict[Path, Hashable] = {}
    for package in packages:
        inside = [e for e in failing if id(e) not in homes and package in around[e.path]]
        files = Counter(needed for needed, _ in {(_needed(each), each.path) for each in inside})
        for each in (each for each in inside if files[_needed(each)] >= FEWEST_IN_PACKAGE):
            outermost = around[each.path][-1]
            homes[id(each)] = outermost, _needed(each), package == outermost
            if package.name in NVIDIAS_SOURCES or vendor_of(package.name) is Vendor.NVIDIA:
                named.setdefault(package, homes[id(each)])
    # All else in one that is named for NVIDIA's library is of no use without that.
    for each in (d for report in reports for d in report.diagnostics) if named else ():
        is_other = each.verdict.is_problem and each.code != FAILING_IMPORT
        if is_other and (ups := named.keys() & each.path.parents):
            homes[id(each)] = named[max(ups)]
    _join(reports, lambda each: homes.get(id(each)), 2, _NEEDS_IT, "in this package need it")


def _join_lazy(reports: list[FileReport]) -> None:
    """Imports in the functions of one package serve one feature, which is guarded as a whole."""
    failing = _lacking(reports)
    homes: dict[int, Hashable] = {}
    lazy = {(each.path.parent, _needed(each)) for each in failing if not each.at_import}
    leaders = {(e.path.parent, _needed(e)): e for e in reversed(failing) if e.at_import}
    for each in failing:
        home = (each.path.parent, _needed(each))
        if home in lazy and _is_package(home[0]) and (not each.at_import or leaders[home] is each):
            homes[id(each)] = home
    _join(reports, lambda each: homes.get(id(each)), 2, _NEEDS_IT, "in this package need it")


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _join_uses(reports: list[FileReport]) -> None:
    """A wrong string or function is mended once, however many files use it."""

    def source(each: Diagnostic) -> Hashable:
        is_written = each.notes and each.notes[0].message in (WRITTEN_HERE, NAMED_HERE)
        return (each.code, each.verdict, each.notes[0]) if is_written else None

    _join(reports, source, 2, SAME_CAUSE, "use it")


def _join_libraries(reports: list[FileReport]) -> None:
    """A library of headers that mostly needs CUTLASS is replaced as a whole."""
    inside: dict[Path, list[Diagnostic]] = {}
    for each in (d for report in reports for d in report.diagnostics if d.verdict.is_problem):
        libraries = (up for up in each.path.parents if up.parent.name == "include")
        if library := next(libraries, None):
            inside.setdefault(library, []).append(each)
    homes: dict[int, Hashable] = {}
    for library, found in inside.items():
        stuck = {each.path for each in found if _needs_cutlass(each)}
        if 2 * len(stuck) > len({each.path for each in found}):
            homes |= dict.fromkeys(map(id, found), library)
    note = "This is part of the same library."
    _join(reports, lambda e: homes.get(id(e)), 2, note, "go with it", _needs_cutlass)


def _needs_cutlass(found: Diagnostic) -> bool:
    return found.message == catalogue().names(Kind.HEADER)[CUTLASS].message


def _join_undeclared(reports: list[FileReport]) -> None:
    """One definition for ROCm can serve every file that needs a name or an overload."""
    switch = fact("half-operators").message

    def name(each: Diagnostic) -> Hashable:
        is_lacking = each.code in (UNDECLARED.code, HALF_PRECISION.code)
        return each.message if is_lacking and not each.fix and each.message != switch else None

    _join(reports, name, FEWEST_IN_PACKAGE, _NEEDS_IT, "need it")


def _join_kernels(reports: list[FileReport]) -> None:
    """A folder of kernels on NVIDIA's library or assembly, or whose headers the build hides."""
    codes, hidden = (NVIDIA_HEADER.code, PTX.code), fact("unconverted-header").message
    found = (d for each in reports for d in each.diagnostics if not d.fix)
    failing = [each for each in found if each.code in codes or each.message == hidden]
    folders = {(each.message, each.path.parent) for each in failing}
    homes = {
        id(each): min(
            (each.message, up) for up in each.path.parents if (each.message, up) in folders
        )
        for each in failing
    }
    _join(reports, lambda each: homes.get(id(each)), 2, _NEEDS_IT, "in this folder need it")


def _join(
    reports: list[FileReport],
    cause_of: Callable[[Diagnostic], Hashable],
    fewest_files: int,
    note: str,
    what_files_do: str,
    leads: Callable[[Diagnostic], bool] = lambda each: each.at_import,
) -> None:
    groups: dict[Hashable, list[Diagnostic]] = {}
    for each in (each for report in reports for each in report.diagnostics):
        if cause := cause_of(each):
            groups.setdefault(cause, []).append(each)
    joined: dict[int, Diagnostic | None] = {}
    for group in groups.values():
        if len(paths := {each.path for each in group}) >= fewest_files:
            first, *rest = sorted(group, key=lambda each: (not leads(each), each.fix is None))
            more = (n for each in rest for n in (_as_note(each, first, note), *each.notes))
            notes = tuple(dict.fromkeys([*first.notes, *more]))
            if note == _NEEDS_IT:
                paths = {each.path for each in group if each.code == first.code}
            paths.update(each.path for each in notes if each.message == _NEEDS_IT)
            spread = f"{len(paths)} files {what_files_do}."
            joined[id(first)] = replace(first, spread=spread, notes=notes)
            joined |= dict.fromkeys(map(id, rest))
    for report in reports if joined else ():
        report.diagnostics = [*filter(None, (joined.get(id(d), d) for d in report.diagnostics))]


def _as_note(found: Diagnostic, leader: Diagnostic, note: str) -> Note:
    is_other = note == _NEEDS_IT and found.code != leader.code
    return Note(found.path, found.start, waiting(found.code, found.message) if is_other else note)
