"""Judges the steps of a script, wherever the script is written."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind
from rocm_lsp.rules.project.codes import NVIDIA_JOB
from rocm_lsp.rules.project.container_commands import check_container_command
from rocm_lsp.rules.project.environments import WITH_TORCH, Environment
from rocm_lsp.rules.project.installs import Index, Install, Request, Role, options
from rocm_lsp.rules.project.packages import (
    check_channel,
    check_install,
    check_system_package,
)
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.project.tools import check_rocm_path, check_tools
from rocm_lsp.rules.project.variables import check_variables
from rocm_lsp.rules.requirements import TAKES_VALUE
from rocm_lsp.semantics.guesses import NVIDIA_PRODUCT
from rocm_lsp.semantics.shell.programs import base_name
from rocm_lsp.semantics.shell.records import Place, Run, Step
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.semantics.values import HOLE
from rocm_lsp.semantics.vendors import Vendor, vendor_of
from rocm_lsp.syntax.readers.excerpts import Excerpt

_PIP = re.compile(r"pip[\d.]*|uv|poetry|pdm|pipenv|python[\d.]*|py|\ufffc")
_TAKES_INDEX_URL = re.compile(r"\bpip[\d.]* (?:-\S+ )*install")
_CONDA = ("conda", "mamba", "micromamba")
_SYSTEM = ("apt", "apt-get", "dnf", "yum", "microdnf", "zypper")
_INDEX_VARIABLES = {
    **dict.fromkeys(("PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"), Role.MAIN),
    **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_INDEX"), Role.EXTRA),
    **dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), Role.LINKS),
    "UV_TORCH_BACKEND": Role.MAIN,
}
_CONSTRAINT_VARIABLES = ("PIP_CONSTRAINT", "UV_CONSTRAINT", "UV_OVERRIDE", "PIP_NO_INDEX")
_NEW_ENVIRONMENT = re.compile(
    r"(?:-m venv|^uv venv|^virtualenv|^(?:conda|(?:micro)?mamba) create)\b"
)
_BUILDS_TORCH = re.compile(r"setup\.py|pip\.conf|uv\.toml|^uv sync|\.sh\b|^git clone.*pytorch")
_COULD_BE_REPORTED = re.compile(r"nvidia|nvcc|nsys|cuda(?!_vis)|pip3? install|HSA_OVER", re.I)
_BATCH_DIRECTIVE = re.compile(r"(?<![^\r\n])#SBATCH[^#\r\n]*")
_GPU_OPTIONS = re.compile(r"--(?:gres|gpus[\w-]*|constraint)|-[GC]")
_CUDA_MODULE = re.compile(r"(?:cuda(?:toolkit)?|cudnn|nccl|nvhpc)(?:[/-].*)?", re.IGNORECASE)


class Installer:
    """Follows one machine or image from install to install."""

    def __init__(self, environment: Environment | None = None, sees_project: bool = True) -> None:
        self.environment, self.sees_project = environment, sees_project
        self.is_only_for_amd = False
        """Whatever its file is called, no NVIDIA machine uses it."""
        self.cuda_image: Excerpt | None = None
        self.indexes: list[Index] = []
        """Those of `pip config`."""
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
        texts = [word.text for word in run.words]
        verbs = ("install", "add", "create", "uninstall", "config")
        verb = next((i for i, text in enumerate(texts[:8]) if i and text in verbs), 0)
        arguments = run.words[verb + 1 :]
        programs = [base_name(text) for text in texts[:verb]]
        is_pip = (
            verb
            and _PIP.fullmatch(run.program)
            and (not run.program.startswith("py") or "-m" in programs)
        )
        if self.environment and _NEW_ENVIRONMENT.search(run.line):
            if not re.search("--system-site-packages|--clone|--help", run.line):
                self.environment = Environment(rocm=self.environment.rocm)
        if verb and run.program in (*_CONDA, *_SYSTEM) and texts[verb] in verbs[:3]:
            _check_system_install(review, arguments)
        elif is_pip and texts[verb] in verbs[:2]:
            self._install(review, run, arguments, by_pip=not {"uv", "poetry", "pdm"} & {*programs})
        elif is_pip and texts[verb] == "uninstall" and self.environment:
            self.environment = replace(
                self.environment, installed=self.environment.installed - {*texts}
            )
        elif is_pip and texts[verb : verb + 2] == ["config", "set"] and "index-url" in texts[-2]:
            role = Role.EXTRA if "extra" in texts[-2] else Role.MAIN
            self.indexes = [*self.indexes, Index(run.words[-1], role)]
        else:
            self.edited = f"{self.edited[-10_000:]} {run.line} {run.output}"
            if _BUILDS_TORCH.search(f"{run.line} {run.output}"):
                self.lose_track()

    def lose_track(self) -> None:
        """Something out of sight may have installed torch."""
        if self.environment and not self.environment.installed:
            self.environment = WITH_TORCH

    def _install(self, review: Review, run: Run, arguments: list[Excerpt], by_pip: bool) -> None:
        install = Install(by_pip=by_pip, cuda_image=self.cuda_image)
        install.is_only_for_amd = self.is_only_for_amd or review.is_only_for_amd
        install.take(arguments, review.platforms)
        install.follow(review, [each for each in install.includes if self.knows(each.text)])
        inherited = [*self.indexes] if by_pip else []
        for name, role in _INDEX_VARIABLES.items():
            if (value := run.variables.get(name)) and name.startswith("PIP") == by_pip:
                inherited += (Index(address, role) for address in value.choices[0].fields())
        has_main = any(index.role is Role.MAIN for index in install.indexes)
        install.indexes += (each for each in inherited if not (has_main and each.role is Role.MAIN))
        install.is_open |= any(name in run.variables for name in _CONSTRAINT_VARIABLES)
        install.is_open |= "PIP_CONFIG_FILE" in run.variables or "pip.conf" in review.uncommented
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


def _check_system_install(review: Review, arguments: list[Excerpt]) -> None:
    for option, value in options(arguments, TAKES_VALUE):
        if value and not option:
            check_system_package(review, value, arguments[0].span)
        elif value and option and option.text in ("-c", "--channel"):
            check_channel(review, value)


def check_steps(review: Review, steps: list[Step], installer: Installer) -> None:
    passed_on: list[Step] = []
    for run in (step for step in steps if isinstance(step, Run)):
        installer.step(review, run)
        passed_on += check_container_command(review, run)
        if run.program in ("module", "ml"):
            _check_modules(review, run)
        elif run.program in ("sbatch", "salloc"):
            _check_job_options(review, run.words)
    check_tools(review, steps)
    check_variables(review, [*steps, *passed_on], is_cuda_image=installer.cuda_image is not None)


def check_script(review: Review) -> None:
    runner, file = Runner(review.text), Excerpt.at(review.text)
    runner.script(file, Place())
    check_steps(review, runner.steps, Installer())
    report_faults(review, runner)
    check_rocm_path(review, runner.steps)
    for directive in file.matches(_BATCH_DIRECTIVE):
        _check_job_options(review, directive.fields())


def report_faults(review: Review, runner: Runner) -> None:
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
