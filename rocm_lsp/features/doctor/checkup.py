"""What `doctor` says of the machine, the installed torch and the settings."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from rocm_lsp.features.config.configuration import Configuration
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.features.doctor.machine import OVERRIDE, Machine, inspect_machine
from rocm_lsp.features.torch_build import TorchBuild, installed_torch
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, release_name
from rocm_lsp.knowledge.visibility import CUDA_MASK, HIP_MASK, MASKS, masks_in_force, read_entry
from rocm_lsp.semantics.project.installed import Environment, find_environment

_DXG_DETECTION = "HSA_ENABLE_DXG_DETECTION"
_INSTALL = "Install torch from a ROCm index; see `rocm-lsp explain torch`."


class Weight(Enum):
    FACT = "fact"
    NOTE = "note"
    PROBLEM = "problem"


class Remark(NamedTuple):
    text: str
    weight: Weight = Weight.FACT


def checkup(configuration: Configuration, variables: Mapping[str, str]) -> dict[str, list[Remark]]:
    """The remarks under each heading."""
    settings = configuration.settings
    environment = find_environment(settings.root, settings.interpreter)
    machine = inspect_machine(variables, settings.root)
    return {
        "PyTorch": list(_torch(environment, machine)),
        "GPUs": list(_gpus(machine, variables, settings)),
        "Variables": list(_variables(variables, machine)),
        "Configuration": list(_configuration(configuration)),
    }


def _torch(environment: Environment, machine: Machine) -> Iterator[Remark]:
    yield Remark(f"Python: {environment.location} ({environment.chosen_as})")
    if not environment.folders:
        text = "It has no folder of packages. If it is a shim, give the interpreter that it starts."
        yield Remark(text, Weight.PROBLEM)
    elif (build := installed_torch(environment)) is None:
        yield Remark("torch is not installed there. --python names another interpreter.")
        yield Remark(_INSTALL, Weight.NOTE)
    elif build.unreadable:
        yield Remark(f"{build.path} does not tell the build: {build.unreadable}.", Weight.PROBLEM)
    else:
        yield from _build(build, machine)


def _build(build: TorchBuild, machine: Machine) -> Iterator[Remark]:
    yield Remark(f"torch {build.version}, built for {build.flavour}, in {build.path.parent}")
    if hip := build.fields.get("hip"):
        rocm = build.fields.get("rocm") or "not recorded, as before torch 2.10"
        yield Remark(f"HIP version (torch.version.hip): {hip}")
        yield Remark(f"ROCm version (torch.version.rocm): {rocm}")
        return
    if cuda := build.fields.get("cuda"):
        yield Remark(f"CUDA version (torch.version.cuda): {cuda}")
    weight = Weight.PROBLEM if machine.devices else Weight.NOTE
    which = "this machine's AMD GPU" if machine.devices else "an AMD GPU"
    yield Remark(f"This build cannot use {which}. {_INSTALL}", weight)


def _gpus(machine: Machine, variables: Mapping[str, str], settings: Settings) -> Iterator[Remark]:
    if machine.is_wsl:
        yield Remark("This is WSL.")
    for (target, product), count in Counter(machine.devices).items():
        gpu = catalogue().gpus.get(target)
        name = product or (gpu and f"{gpu.family}, such as {gpu.products[0]}")
        yield Remark(f"{count} x {target}{f' ({name})' if name else ''}")
    if machine.devices:
        yield from _targets(machine, settings)
    elif machine.is_wsl and machine.has_device_file:
        yield Remark("Windows shares a GPU through /dev/dxg, which does not tell its vendor.")
        if variables.get(_DXG_DETECTION) != "1":
            yield Remark(_fact(_DXG_DETECTION), Weight.NOTE)
    elif sys.platform == "win32":
        yield Remark("GPUs are not looked for on native Windows.")
    else:
        yield Remark("No AMD GPU was found. rocm-lsp itself needs none.")
    yield from _access(machine)
    yield from _tools(machine)


def _targets(machine: Machine, settings: Settings) -> Iterator[Remark]:
    found = sorted({device.target for device in machine.devices})
    known = [name for name in found if name in catalogue().gpus]
    for name in found:
        if name not in known:
            yield Remark(f"rocm-lsp has no facts on {name}, so `gpus` cannot name it.", Weight.NOTE)
    chosen = {gpu.name for gpu in settings.gpus}
    if missed := [name for name in known if name not in chosen]:
        yield Remark(f"The `gpus` setting leaves out {', '.join(missed)}.", Weight.NOTE)
    if known and chosen != set(known):
        yield Remark(f"To check for this machine alone, set gpus = {json.dumps(known)}")


def _access(machine: Machine) -> Iterator[Remark]:
    name = machine.device_file
    if machine.has_device_file and not machine.may_use_device_file:
        remedy = "" if machine.is_wsl else " Join the video and render groups."
        yield Remark(f"You may not read and write {name}.{remedy}", Weight.PROBLEM)
    elif not machine.has_device_file and (machine.devices or machine.is_wsl):
        flags = f"--device {name}" + ("" if machine.is_wsl else " --device /dev/dri")
        text = f"{name} is missing, so ROCm cannot reach a GPU. A container needs `{flags}`."
        yield Remark(text, Weight.PROBLEM if machine.devices else Weight.NOTE)


def _tools(machine: Machine) -> Iterator[Remark]:
    if not (machine.devices or machine.has_device_file):
        return
    if trouble := machine.rocminfo.trouble:
        yield Remark(f"rocminfo {trouble}.", Weight.NOTE)
    if trouble := machine.amd_smi.trouble:
        excuse = " Under WSL that says nothing about the GPU: compute can work without it."
        yield Remark(f"amd-smi {trouble}.{excuse * machine.is_wsl}", Weight.NOTE)


def _variables(variables: Mapping[str, str], machine: Machine) -> Iterator[Remark]:
    overrides = sorted(name for name in variables if name.startswith(OVERRIDE))
    for name in (*MASKS, *overrides, _DXG_DETECTION):
        if name in variables:
            yield Remark(f"{name}={variables[name]}")
    if not any(name in variables for name in MASKS):
        yield Remark("No variable hides a GPU.")
    if (
        HIP_MASK in variables
        and variables.get(CUDA_MASK, variables[HIP_MASK]) != variables[HIP_MASK]
    ):
        yield Remark(f"ROCm ignores {CUDA_MASK}, because {HIP_MASK} is set.", Weight.NOTE)
    yield from _masks(variables, machine)
    if overrides:
        yield Remark(_fact(OVERRIDE), Weight.NOTE)


def _masks(variables: Mapping[str, str], machine: Machine) -> Iterator[Remark]:
    """HIP applies one list to the GPUs that ROCR leaves. Each is cut at its first bad entry."""
    available, counted = len(machine.devices), "the machine has"
    for name in masks_in_force(variables.get):
        entries = variables[name].split(",")
        kept = 0
        for entry in entries:
            device = read_entry(name, entry)
            is_past = isinstance(device, int) and 0 < available <= device
            if device is not None and not is_past:
                kept += 1
                continue
            outcome = "the list is cut there" if kept else "no GPU is visible"
            weight = Weight.PROBLEM if machine.devices else Weight.NOTE
            if is_past:
                text = f"{name} names GPU {device}, but {counted} {available}, numbered from 0"
                yield Remark(f"{text}: {outcome}.", Weight.PROBLEM)
            elif entry.strip() not in ("", "-1"):
                text = f"{name} has {entry!r}, which is neither an index nor a GPU- id: {outcome}."
                yield Remark(text + " To use every GPU, unset it." * (not kept), weight)
            elif not kept:
                yield Remark(f"{name} hides every GPU.", weight)
            break
        if not kept:
            return
        available, counted = kept, f"{name} leaves"


def _configuration(configuration: Configuration) -> Iterator[Remark]:
    settings = configuration.settings
    yield Remark(f"File: {settings.file or 'none'}")
    yield Remark(f"Project root: {settings.root}")
    values: dict[str, object] = {
        "gpus": [gpu.name for gpu in settings.gpus],
        "platforms": settings.platforms,
        "min-torch": release_name(settings.min_torch),
        "select": settings.select,
        "ignore": settings.ignore,
        "exclude": settings.exclude,
    }
    values |= {f"per-file-ignores.{_toml(key)}": rules for key, rules in settings.per_file_ignores}
    yield from (Remark(f"{key} = {_toml(value)}") for key, value in values.items() if value)
    yield from (Remark(problem, Weight.PROBLEM) for problem in configuration.problems)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _fact(variable: str) -> str:
    return catalogue().names(Kind.VARIABLE)[variable].text
