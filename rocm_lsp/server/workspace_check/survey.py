"""Finds the workspace's files, and those among them that have no result that still holds."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rocm_lsp.features.config.configuration import Configuration, configure
from rocm_lsp.features.discovery import Discovery, Target
from rocm_lsp.features.files import sources
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.semantics.project.import_graph import ImportGraph
from rocm_lsp.semantics.project.mentions import NATIVE
from rocm_lsp.server.workspace_check.jobs import Job, Survey
from rocm_lsp.server.workspace_check.watch import SETTINGS_FILES, Stamp, stamp_of
from rocm_lsp.syntax.blocks import IDENTIFIER
from rocm_lsp.syntax.formats import NATIVE_FILES


def survey(job: Job) -> Survey:
    # Stamped before the search, so that a change during it is seen afterwards.
    now = {name: stamp_of(name, last) for name, last in job.stamps.items()}
    changed = {name for name, stamp in now.items() if not stamp.matches(job.stamps[name])}
    targets, folders, errors = _search(job)
    fresh = [
        each.path for each in targets if str(each.path) in changed or str(each.path) not in now
    ]
    trusting = [e for e in targets if (basis := job.settled.get(e.path)) and basis.rests_on_imports]
    importing = _importing(job, trusting, [*fresh, *map(Path, changed)])
    words = _words_in(fresh) if any(basis.sought for basis in job.settled.values()) else set()
    holding = {
        target.path: basis
        for target in targets
        if (basis := job.settled.get(target.path))
        and basis.settings == target.settings
        and changed.isdisjoint([str(target.path), *basis.inputs])
        and words.isdisjoint(basis.sought)
        and target.path not in importing
    }
    names = {str(path) for path in (*job.folders, *folders, *(each.path for each in targets))}
    names.update(*(basis.inputs for basis in holding.values()))
    stamps = {name: now.get(name) or stamp_of(name) for name in names}
    stamps |= {name: now.get(name) or stamp_of(name) for name in _settings_files(folders, stamps)}
    samples = {configuration: folder for folder, configuration in folders.items()}.values()
    return Survey(
        [target.path for target in targets if target.path not in holding],
        {target.path: target.settings for target in targets},
        stamps,
        {folder: configure(folder, job.options.in_force(folder)) for folder in samples},
        errors,
    )


def _importing(job: Job, targets: list[Target], changed: list[Path]) -> set[Path]:
    """Those of the targets that may load a changed module, by way of any others."""
    modules, found = [path for path in changed if path.suffix == ".py"], set[Path]()
    workspace = Workspace()
    workspace.folders = set(job.folders)
    by_root = {each.settings.root: each.settings for each in targets} if modules else {}
    for root, settings in by_root.items():
        own = {each.path for each in targets if each.settings.root == root}
        found |= ImportGraph(workspace.for_launches(settings)).leading_to(modules, own)
    return found


def _words_in(paths: Iterable[Path]) -> set[str]:
    """A file that is new or changed may use what nothing used before."""
    words = set[str]()
    for path in paths:
        words.update([NATIVE] * (path.suffix in NATIVE_FILES))
        with suppress(sources.SourceError):
            words.update(IDENTIFIER.findall(sources.read(path).decode(errors="replace")))
    return words


def _search(job: Job) -> tuple[list[Target], dict[Path, Configuration], list[str]]:
    targets: dict[str, Target] = {}
    folders: dict[Path, Configuration] = {}
    errors: dict[str, None] = {}
    # The outer ones first, since the inner ones override them.
    for folder in sorted(job.folders):
        discovery = Discovery(job.options.in_force(folder), isolated=False)
        targets |= {os.path.realpath(each.path): each for each in discovery.targets([str(folder)])}
        folders |= discovery.folders
        errors |= discovery.errors
    return [*targets.values()], folders, [*errors]


def _settings_files(folders: Iterable[Path], stamps: dict[str, Stamp]) -> list[str]:
    return [
        str(folder / name)
        for folder in folders
        for name in (stamps[str(folder)].entries or frozenset()).intersection(SETTINGS_FILES)
    ]
