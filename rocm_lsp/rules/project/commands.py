"""Judges the steps of a script, wherever the script is written."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec.structs import replace

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Gpu, Kind
from rocm_lsp.rules.project.codes import NVIDIA_JOB
from rocm_lsp.rules.project.container_commands import check_container_command
from rocm_lsp.rules.project.environments import WITH_TORCH, Environment
from rocm_lsp.rules.project.gpu_requests import AMD_DEVICES
from rocm_lsp.rules.project.packages import CUDA_PACKAGE, check_install
from rocm_lsp.rules.project.remarks import Remark
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.project.tools import check_paths, check_tools
from rocm_lsp.rules.project.variables import check_variables
from rocm_lsp.rules.requirements import ROCM_SOURCE
from rocm_lsp.rules.shared.installs import (
    Index,
    Install,
    Request,
    Role,
    options,
    read_order,
    system_builds,
)
from rocm_lsp.rules.shared.variables import is_override
from rocm_lsp.semantics.domain.guesses import NVIDIA_PRODUCT
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.shell.records import Place, Run, Step
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.patterns import regex

_TAKES_INDEX_URL = regex(r"\bpip[\d.]* (?:-\S+ )*install")
_INDEX_VARIABLES = {
    **dict.fromkeys(("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"), Role.MAIN),
    **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX"), Role.EXTRA),
    **dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), Role.LINKS),
    "UV_TORCH_BACKEND": Role.MAIN,
}
_CONSTRAINT_VARIABLES = ("PIP_CONSTRAINT", "UV_CONSTRAINT", "UV_OVERRIDE", "PIP_NO_INDEX")
_NEW_ENVIRONMENT = regex(r"(?:-m venv|^uv venv|^virtualenv|^(?:conda|(?:micro)?mamba) create)\b")
_BUILDS_TORCH = regex(r"setup\.py|pip\.conf|uv\.toml|^uv sync|\.sh\b|^git clone.*pytorch")
_COULD_BE_REPORTED = regex(r"nvidia|nvcc|nsys|cuda(?!_vis)|pip3? install|HSA_OVER", re.I)
_BATCH_DIRECTIVE = regex(r"(?<![^\r\n])#SBATCH[^#\r\n]*")
_GPU_OPTIONS = regex(r"--(?:gres|gpus[\w-]*|constraint)|-[GC]")
_CUDA_MODULE = regex(r"(?:cuda(?:toolkit)?|cudnn|nccl|nvhpc)(?:[/-].*)?", re.IGNORECASE)


class Installer:
    """Follows one machine or image from install to install."""

    def __init__(
        self,
        environment: Environment | None = None,
        sees_project: bool = True,
        is_image: bool = True,
    ) -> None:
        self.environment, self.sees_project, self.is_image = environment, sees_project, is_image
        self.is_configured = False
        """A `pip.conf` may name indexes."""
        self.overrides_gfx = False
        self.is_only_for_amd = False
        """Whatever its file is called, no NVIDIA machine uses it."""
        self.cuda_image: Excerpt | None = None
        self.indexes: list[Index] = []
        """Those of `pip config`."""
        self.has_moved = False
        """A `cd` may have left the project's folder."""
        self.edited = ""
        """The earlier commands, which may have changed a requirements file."""
        self.from_default_index: list[Request] = []

    def knows(self, name: str) -> bool:
        """Whether the project's file of this name is the one that an install reads."""
        return (
            self.sees_project
            and HOLE not in name
            and PurePosixPath(name).name not in self.edited
            and "git clone" not in self.edited
        )

    def step(self, review: Review, run: Run) -> None:
        order, texts = read_order(run.words), [word.text for word in run.words]
        verb = order.verb if order and not order.is_system else ""
        self.has_moved |= run.program in ("cd", "pushd")
        if self.environment and _NEW_ENVIRONMENT.search(run.line):
            if not re.search("--system-site-packages|--clone|--help", run.line):
                self.environment = Environment(rocm=self.environment.rocm)
        if order and order.installs and order.is_system:
            for where, entry in system_builds(order.arguments):
                review.note(CUDA_PACKAGE, entry, where, once=(entry.name, order.arguments[0].span))
        elif order and order.installs:
            self._install(review, run, order.arguments, order.by_pip)
        elif verb == "uninstall" and self.environment:
            self.environment = replace(
                self.environment, installed=self.environment.installed - {*texts}
            )
        elif verb == "config" and "set" in texts and "index-url" in texts[-2]:
            role = Role.EXTRA if "extra" in texts[-2] else Role.MAIN
            self.indexes = [*self.indexes, Index(run.words[-1], role)]
        else:
            done = f"{run.line} {run.output}"
            self.edited = f"{self.edited[-10_000:]} {done}"
            self.is_configured |= "pip.conf" in done
            if _BUILDS_TORCH.search(done):
                self.lose_track()

    def lose_track(self) -> None:
        """Something out of sight may have installed torch."""
        if self.environment and not self.environment.installed:
            self.environment = WITH_TORCH

    def _install(self, review: Review, run: Run, arguments: list[Excerpt], by_pip: bool) -> None:
        install = Install(
            by_pip=by_pip, cuda_image=self.cuda_image, overrides_gfx=self.overrides_gfx
        )
        install.is_only_for_amd = self.is_only_for_amd or review.is_only_for_amd
        install.take(arguments, review.platforms)
        known = [each for each in install.includes if self.knows(each.text)]
        install.follow(known, review.read, review.platforms)
        if install.projects and self.knows("pyproject.toml") and not self.has_moved:
            install.follow_project(review.read("pyproject.toml"), review.platforms)
        inherited = [*self.indexes] if by_pip else []
        for name, role in _INDEX_VARIABLES.items():
            if (value := run.variables.get(name)) and name.startswith("PIP") == by_pip:
                inherited += (Index(address, role) for address in value.choices[0].fields())
        has_main = any(index.role is Role.MAIN for index in install.indexes)
        install.indexes += (each for each in inherited if not (has_main and each.role is Role.MAIN))
        install.is_open |= any(name in run.variables for name in _CONSTRAINT_VARIABLES)
        install.is_open |= "PIP_CONFIG_FILE" in run.variables or self.is_configured
        if run.is_written_out and _TAKES_INDEX_URL.search(run.line):
            install.end = run.words[-1].span.end
        if not install.indexes and not install.is_open:
            bare = [
                each
                for each in install.of_torch
                if not each.included and not each.requirement.url and "+" not in each.written.text
            ]
            self.from_default_index = [*self.from_default_index, *bare]
        self.environment = check_install(review, install, self.environment)


def check_steps(
    review: Review, runner: Runner, installer: Installer, beside: Iterable[str] = ()
) -> None:
    """`beside` is what the setup names outside these steps."""
    steps, named = runner.steps, runner.named.union(beside)
    installer.overrides_gfx = any(map(is_override, named))
    devices = [path for path in AMD_DEVICES if any(each.startswith(path) for each in named)]
    passed_on: list[Step] = []
    for run in (step for step in steps if isinstance(step, Run)):
        installer.step(review, run)
        passed_on += check_container_command(review, run, devices)
        if run.program in ("module", "ml"):
            _check_modules(review, run)
        elif run.program in ("sbatch", "salloc"):
            _check_job_options(review, run.words)
    is_cuda_image = installer.cuda_image is not None
    check_tools(review, steps, named)
    check_variables(review, [*steps, *passed_on], named, is_cuda_image=is_cuda_image)
    if not is_cuda_image:
        check_paths(review, [*steps, *passed_on], named, is_image=installer.is_image)
    _report_faults(review, runner)


def review_install(
    words: list[str], gpus: tuple[Gpu, ...], platforms: tuple[str, ...], pyproject: str
) -> list[Remark]:
    """Of one command. Of several values that an option may have, the one for ROCm counts."""
    has_rocm = any("://" in word and ROCM_SOURCE.search(word) for word in words)
    kept = [w for w in words if not (has_rocm and "://" in w) or ROCM_SOURCE.search(w)]
    review, install = Review(" ".join(kept), gpus, platforms), Install()
    if (order := read_order(Excerpt.at(review.text).fields())) and not order.is_system:
        install.by_pip = order.by_pip
        install.take(order.arguments, platforms)
        install.is_open |= bool(install.includes)
        install.follow_project(pyproject, platforms)
        check_install(review, install)
    return review.remarks


def check_script(review: Review) -> None:
    runner, file = Runner(review.text), Excerpt.at(review.text)
    runner.script(file, Place())
    directives = list(file.matches(_BATCH_DIRECTIVE))
    check_steps(review, runner, Installer(is_image=False), ["slurm"] if directives else [])
    for directive in directives:
        _check_job_options(review, directive.fields())


def _report_faults(review: Review, runner: Runner) -> None:
    for fault in runner.faults[:3]:
        if _COULD_BE_REPORTED.search(review.text, *fault.span):
            review.unread(fault, "The script from here on")


def _check_job_options(review: Review, words: list[Excerpt]) -> None:
    for option, value in options(words, _GPU_OPTIONS):
        if option and value and _GPU_OPTIONS.fullmatch(option.text):
            if NVIDIA_PRODUCT.search(value.text.lower()) and Vendor.AMD not in vendor_of(
                value.text
            ):
                review.note(NVIDIA_JOB, catalogue().names(Kind.SETTING)["--gres"], value)


def _check_modules(review: Review, run: Run) -> None:
    loads = run.program == "ml" or run.line.startswith(("module load", "module add"))
    for word in run.words[1:] if loads else ():
        if _CUDA_MODULE.fullmatch(word.text):
            entry = catalogue().names(Kind.PACKAGE)["cudatoolkit*"]
            message = f"{entry.text} On AMD nodes, load the cluster's ROCm module."
            review.note(NVIDIA_JOB, entry, word, NVIDIA_JOB.verdict, message, once="module")
