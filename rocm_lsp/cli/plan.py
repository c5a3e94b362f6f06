"""`rocm-lsp plan`."""

import os
import re
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from importlib import import_module
from itertools import product
from pathlib import Path

from msgspec.structs import replace

from rocm_lsp.cli.arguments import settings_table
from rocm_lsp.cli.describing import Describer
from rocm_lsp.cli.plans.report import Need, Plan, Row, Step, Stop
from rocm_lsp.cli.progress import Progress
from rocm_lsp.cli.reports import Mode
from rocm_lsp.cli.status import Status
from rocm_lsp.cli.terminal import Palette, complain
from rocm_lsp.features.cache.results import Cache
from rocm_lsp.features.config.configuration import configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.config.pins import pins_of
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.config.torch_floor import declaring_files
from rocm_lsp.features.deep_stack import COLLECT_RARELY, start_with_deep_stack
from rocm_lsp.features.discovery import absolute
from rocm_lsp.features.doctor.machine import inspect_machine
from rocm_lsp.features.files import sources
from rocm_lsp.features.files.contents import Contents
from rocm_lsp.features.plan.commands import Command, commands_of, most_telling
from rocm_lsp.features.plan.declared import Declared
from rocm_lsp.features.plan.dependencies import Imports, strangers
from rocm_lsp.features.plan.install import install_for
from rocm_lsp.features.plan.own_builds import OwnBuilds
from rocm_lsp.features.plan.verdicts import Hit, Judge, Judgement, Outcome
from rocm_lsp.features.time_limit import TimedWorkspace
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.semantics.project.itineraries import Line
from rocm_lsp.text.lines import LineIndex
from rocm_lsp.text.secrets import public_command, without_secrets

_COMPILER = "torch.utils.cpp_extension"


def run_plan(arguments: Namespace) -> Status:
    folder, table = absolute(arguments.folder), settings_table(arguments)
    if not folder.is_dir():
        complain(f"{arguments.folder}: no such folder")
        return Status.ERROR
    settings, problems = configure(folder, Options.parse(table, "command line", from_user=True))
    own = [] if settings.gpu_names or problems else _own_gpus(folder)
    if own:
        settings = Options.parse({"gpus": own}, "this machine").over(settings)
    for problem in problems:
        complain(problem)
    if problems:
        return Status.ERROR
    cache = Cache() if arguments.no_cache else Cache("plan", settings.root)
    planner = _Planner(settings, folder, arguments.commands or [], cache)
    plan = start_with_deep_stack(planner.plan, collect_after=COLLECT_RARELY).result()
    cache.save()
    plan.target += " (the GPU of this machine)" * bool(own)
    if arguments.output_format == "html" and len(settings.gpu_names) > 1:
        plan.by_gpu = start_with_deep_stack(planner.by_gpu, collect_after=COLLECT_RARELY).result()
    form = import_module(f"rocm_lsp.cli.plans.{arguments.output_format}")
    sys.stdout.writelines(f"{line}\n" for line in form.render(plan, Palette.of(sys.stdout)))
    is_clear = all(row.verdict == Outcome.CLEAR for row in plan.rows)
    return Status.CLEAN if is_clear else Status.PROBLEMS


def _own_gpus(folder: Path) -> list[str]:
    devices = inspect_machine(os.environ, folder).devices
    return [each.target for each in devices if catalogue().gpu(each.target)]


def _where_required(settings: Settings, judged: list[Judgement]) -> Settings:
    """A repository that requires nothing itself may have all of its commands in one folder."""
    match [*{each.command.folder for each in judged}]:
        case [folder] if (folder / "requirements.txt").is_file() and not declaring_files(
            settings.root
        ):
            return replace(settings, root=folder, pins=pins_of([folder]))
    return settings


class _Planner:
    def __init__(self, settings: Settings, folder: Path, commands: list[str], cache: Cache) -> None:
        self._settings, self._commands = settings, [Command(text, folder) for text in commands]
        self._folder = folder
        self._workspace = TimedWorkspace(cache)
        self._workspace.folders = {settings.root}
        cache.verify([self._workspace.index(settings)])

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self._workspace, self._settings)

    def plan(self) -> Plan:
        settings, judged = self._settings, list[Judgement]()
        commands = self._commands or commands_of(self._judge.follower, self._folder)
        chosen = self._commands = self._commands or most_telling(self._judge.follower, commands)
        with closing(Progress(len(chosen))) as progress:
            for found in self._judge.judge(chosen):
                judged.append(found)
                progress.advance()
        imported = {name for each in judged for name in each.packages}
        home = _where_required(settings, judged)
        needing = self._needing(judged)
        declared = Declared(home.root, home.platforms, self._judge.script_in, needing)
        builds = OwnBuilds(self._judge, home.root, declared.folders, needing)
        install, dependencies = install_for(
            home,
            declared,
            self._judge.script_in(home.root),
            Imports(imported, needing),
            builds.compiles or self._may_compile(judged),
        )
        install.pip += builds.steps()
        for each, dependency in product(judged, (e for e in dependencies if e.is_left_out)):
            each.not_examined |= self._judge.left_out(each, dependency)
        gaps = {
            self._place(line): why for each in judged for line, why in each.not_examined.items()
        }
        gaps |= self._missing_submodules()
        if unknown := strangers(dependencies, imported - builds.modules):
            gaps[", ".join(unknown)] = "Imported, but not known, and not among the requirements."
        if more := len(commands) - len(chosen):
            gaps[f"{more} more commands"] = "Name those that matter with `--command`."
        needs = [
            Need(
                each.name,
                each.recipe.route.value,
                each.recipe.note,
                each.recipe.source,
                needing.get(each.module, []),
            )
            for each in dependencies
        ]
        gpus = ", ".join(settings.gpu_names) or "any AMD GPU"
        rows = [*map(self._row, judged)]
        install.notes += [*builds.notes(), *self._inner_projects(home.root, judged)]
        reasons = [(place, without_secrets(why)) for place, why in gaps.items()]
        return Plan(settings.root.name, gpus, rows, install, needs, reasons)

    def _may_compile(self, judged: list[Judgement]) -> bool:
        """Whether a command may load code that builds kernels as it runs."""
        project = self._judge.follower.project
        files = {path for each in judged for path in each.files if path.suffix == ".py"}
        return any(
            f"{line.module}.{name}".startswith(_COMPILER)
            for path in files
            for line in project.imports(path)
            for name, _ in line.names
        )

    def _inner_projects(self, home: Path, judged: list[Judgement]) -> Iterator[str]:
        if home != self._settings.root:
            yield f"These are for `{self._judge.follower.shown(home)}`, where the commands run."
        folders = {each.command.folder for each in judged} - {home}
        for folder in sorted(each for each in folders if (each / "requirements.txt").is_file()):
            shown = self._judge.follower.shown(folder)
            yield f"`{shown}` has requirements of its own, which these commands do not install."

    def by_gpu(self) -> dict[str, list[str]]:
        found = {}
        for name in self._settings.gpu_names:
            judge = Judge(self._workspace, Options.parse({"gpus": [name]}, "").over(self._settings))
            found[name] = [each.outcome.value for each in judge.judge(self._commands)]
        return found

    def _row(self, found: Judgement) -> Row:
        command = found.command
        return Row(
            public_command(command.text),
            found.outcome.value,
            self._place(command.found_at) if command.found_at else "",
            [*map(self._stop, found.hits)],
            found.ways_round,
            {option: self._place(line) for option, line in found.would_block.items()},
            [*map(self._place, found.not_examined)],
        )

    def _stop(self, hit: Hit) -> Stop:
        finding, path = hit.problem.finding, hit.problem.path
        data = (
            public_command(hit.problem.text).encode(errors="replace") if hit.problem.text else None
        )
        describer = Describer(path, Contents(path, data or sources.read(path)), Mode(survey=True))
        way = [Step(self._place(line), self._code(line)) for line in dict.fromkeys(hit.way)]
        return Stop(describer.diagnostic(finding, finding.fixes(), shown=True), way)

    def _place(self, line: Line) -> str:
        return self._judge.follower.place(*line)

    def _code(self, line: Line) -> str:
        text = self._judge.follower.text(line.path) or ""
        return public_command(LineIndex(text).line(line.row).strip())[:200]

    def _needing(self, judged: list[Judgement]) -> dict[str, list[str]]:
        """The commands that may load each package."""
        project, found = self._judge.follower.project, defaultdict[str, list[str]](list)
        files = {path for each in judged for path in each.files if path.suffix == ".py"}
        named = {
            path: {e.module.partition(".")[0] for e in project.imports(path)} for path in files
        }
        for each in judged:
            shown = public_command(each.command.text)
            for module in set[str]().union(*map(named.__getitem__, each.files & files)):
                found[module].append(shown)
        return found

    def _missing_submodules(self) -> Iterator[tuple[str, str]]:
        root = self._settings.root
        listed = self._judge.follower.text(root / ".gitmodules") or ""
        for name in re.findall(r"(?m)^\s*path\s*=\s*(\S+)", listed):
            if not any((root / name).glob("*")):
                yield name, "This submodule is not checked out."
