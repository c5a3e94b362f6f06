"""Checks a Dockerfile, stage by stage."""

import re
from copy import copy
from pathlib import PurePosixPath

from msgspec import Struct, field

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.rules.project.commands import Installer, check_steps
from rocm_lsp.rules.project.containers import check_image, image_entry
from rocm_lsp.rules.project.dependencies import note_default_index
from rocm_lsp.rules.project.environments import Environment, environment_of
from rocm_lsp.rules.project.review import Review
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.shell.records import UNKNOWN_TEXT, Place, Run, Variables
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.syntax.readers.dockerfile import Instruction, read_dockerfile
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import TEMPLATE, Fault
from rocm_lsp.text.patterns import regex

_PLAIN_IMAGE = regex(r"(?:.*/)?(?:python|ubuntu|debian|fedora|rockylinux|almalinux)(?:[:@]|$)")
_SCRIPT_HEREDOC = regex(
    r"(?:\S*sh (?:-\w+ )*)?<<\S+(?: (?:\S*/)?(?:ba)?sh\b.*)?\n(?P<script>(?s:.*))\n.*"
)
_INSTALLS_ROCM = regex(r"\S*amdgpu-install|(?:apt-get|apt|dnf) .*(?:amdgpu-install| (?:amd)?rocm)")
_FROM_STAGE = regex(r"from=([^,]+)")
_RUN = Place(final=True)


class _Stage(Struct, eq=False):
    image: Excerpt
    name: str
    parent: "_Stage | None"
    vendor: Vendor
    instructions: list[Instruction] = field(default_factory=list)
    sources: "list[_Stage]" = field(default_factory=list)
    """Those that it copies from."""
    variables: Variables = field(default_factory=dict)
    installer: Installer = field(default_factory=Installer)
    is_plain: bool = False


def check_dockerfile(review: Review) -> None:
    runner = Runner(review.text)
    stages: list[_Stage] = []
    named: dict[str, _Stage] = {}
    for instruction in read_dockerfile(review.text):
        if isinstance(instruction, Fault):
            if not TEMPLATE.search(review.text[slice(*instruction.span)]):
                review.unread(instruction, "This line")
        elif instruction.keyword == "FROM":
            stages.append(stage := _stage(runner, instruction, named))
            named.update({stage.name: stage, str(len(stages) - 1): stage})
        elif stages:
            stages[-1].instructions.append(instruction)
            for flag in instruction.flags:
                if source := _FROM_STAGE.search(flag.text):
                    name = runner.expand(Excerpt.at(source[1])).text.lower()
                    stages[-1].sources += [named[name]] if name in named else []
        elif instruction.keyword == "ARG":
            _declare(runner, instruction, {})
    arguments = runner.shell.variables
    built = _built_for_target(stages)
    # A later stage may add to what an earlier one sets.
    settings = (each for stage in built for each in stage.instructions if each.keyword == "ENV")
    declared = {word.partition("=")[0].text for each in settings for word in each.body.fields()}
    declared = {name for name in declared if catalogue().get(Kind.VARIABLE, name)}
    for stage in stages:
        if stage in built:
            _check_stage(review, stage, arguments, declared)


def _stage(runner: Runner, instruction: Instruction, earlier: dict[str, _Stage]) -> _Stage:
    words = instruction.body.partition(" #")[0].fields() or [instruction.body]
    image = runner.expand(words[0])
    name = words[2].text.lower() if len(words) > 2 else ""
    parent = earlier.get(image.text.lower())
    entry = None if parent else image_entry(image.text)
    vendor = parent.vendor if parent else vendor_of(image.text) & Vendor.AMD
    if entry and entry.verdict.is_problem:
        vendor = Vendor.NVIDIA
    return _Stage(image, name, parent, vendor or vendor_of(name))


def _built_for_target(stages: list[_Stage]) -> set[_Stage]:
    """The stages that a build can end with, less those for another vendor, and what they use."""
    used = {other for stage in stages for other in (stage.parent, *stage.sources)}
    ends = [stage for stage in stages if stage not in used]
    has_amd = any(Vendor.AMD in stage.vendor for stage in stages)
    pending = [
        stage
        for stage in ends
        if not (has_amd and stage.vendor.is_foreign)
        and not (len(ends) > 1 and vendor_of(stage.name).is_foreign)
    ]
    built: set[_Stage] = set()
    while pending:
        if (stage := pending.pop()) not in built:
            built.add(stage)
            pending += filter(None, [stage.parent])
            pending += (s for s in stage.sources if not (has_amd and vendor_of(s.name).is_foreign))
    return built


def _check_stage(review: Review, stage: _Stage, arguments: Variables, declared: set[str]) -> None:
    runner = Runner(review.text)
    if stage.parent:
        runner.shell.variables = stage.parent.variables
        stage.installer = copy(stage.parent.installer)
        stage.is_plain = stage.parent.is_plain
    else:
        stage.is_plain = _PLAIN_IMAGE.match(stage.image.text) is not None
        stage.installer = Installer(environment_of(stage.image.text))
        stage.installer.cuda_image = stage.image if check_image(review, stage.image) else None
    stage.installer.is_only_for_amd = _is_only_for_amd(review, stage)
    shell = ""
    for instruction in stage.instructions:
        if instruction.keyword in ("ARG", "ENV"):
            _declare(runner, instruction, arguments)
        elif instruction.keyword == "SHELL":
            shell = " ".join(word.text for word in instruction.words or ())
        elif instruction.keyword in ("COPY", "ADD"):
            _note_copy(stage.installer, instruction)
        elif instruction.keyword in (
            "RUN",
            "CMD",
            "ENTRYPOINT",
        ):
            if not re.match(r"powershell|pwsh|cmd\b", shell):
                _run(runner, instruction, shell)
    stage.variables = runner.shell.variables
    lines = (step.line for step in runner.steps if isinstance(step, Run))
    installs_rocm = any(map(_INSTALLS_ROCM.match, lines))
    if stage.is_plain and (review.is_for_amd or Vendor.AMD in stage.vendor or installs_rocm):
        stage.installer.environment = stage.installer.environment or Environment()
    if stage.sources:
        stage.installer.lose_track()
    check_steps(review, runner, stage.installer, declared)
    if stage.is_plain and stage.installer.environment is None and not stage.sources:
        for request in stage.installer.from_default_index[:1]:
            note_default_index(review, request.written)


def _is_only_for_amd(review: Review, stage: _Stage) -> bool:
    if stage.vendor != Vendor.AMD:
        return False
    if "$" in review.text[slice(*stage.image.span)]:
        # Even a comment may show that the argument is also given another vendor's image.
        return vendor_of(review.text) == Vendor.AMD
    return not stage.parent or stage.parent.installer.is_only_for_amd


def _declare(runner: Runner, instruction: Instruction, arguments: Variables) -> None:
    is_argument = instruction.keyword == "ARG"
    first, *rest = instruction.body.fields() or [instruction.body]
    if "=" in first.text:
        runner.export(instruction.body, is_default=is_argument)
    elif is_argument:
        for name in (first, *rest):
            runner.shell.assign(name.text, arguments.get(name.text, UNKNOWN_TEXT))
    elif rest:
        runner.set(first, instruction.body[len(first.text) :].strip())


def _note_copy(installer: Installer, instruction: Instruction) -> None:
    """A file that is copied under another name is not the project's file of that name."""
    paths = [
        PurePosixPath(word.text).name for word in instruction.words or instruction.body.fields()
    ]
    installer.is_configured |= "pip.conf" in paths
    if paths and (paths[-1] not in paths[:-1] or any("from=" in f.text for f in instruction.flags)):
        installer.edited += f" {paths[-1]}"


def _run(runner: Runner, instruction: Instruction, shell: str) -> None:
    body, variables = instruction.body, runner.shell.variables
    runner.errexit = runner.pipefail = False
    runner.set_options(shell)
    if instruction.words is not None:
        runner.command(instruction.words, _RUN)
    elif heredoc := _SCRIPT_HEREDOC.fullmatch(body.text):
        if not re.match(r"\s*#!(?!.*sh\b)", heredoc["script"]):
            runner.set_options(body.text.partition("\n")[0])
            runner.script(body[slice(*heredoc.span("script"))], _RUN)
    else:
        runner.script(body, _RUN)
    runner.shell.variables = variables
