"""Finds this machine's AMD GPUs, from the kernel's files and from `rocminfo`."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from rocm_lsp.features.doctor.system_tools import ToolRun, run_tool
from rocm_lsp.knowledge.visibility import MASKS
from rocm_lsp.text.patterns import regex

FILE_SYSTEM = Path("/")
OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"

_KFD_NODES = "sys/class/kfd/kfd/topology/nodes"
_KFD_TARGET = regex(r"^gfx_target_version (\d{1,9})$", re.MULTILINE)
_AGENT = regex(r"^Agent \d+\s*$", re.MULTILINE)
_AGENT_TARGET = regex(r"^ *Name: +(gfx[0-9a-f]+)\s*$", re.MULTILINE)
_AGENT_PRODUCT = regex(r"^ *Marketing Name: *(.*)$", re.MULTILINE)


class Device(NamedTuple):
    target: str
    product: str = ""


class Machine(Struct, frozen=True):
    is_wsl: bool
    device_file: str
    """The file through which ROCm reaches a GPU here."""
    has_device_file: bool
    may_use_device_file: bool
    devices: list[Device]
    rocminfo: ToolRun
    amd_smi: ToolRun


def inspect_machine(variables: Mapping[str, str], project: Path) -> Machine:
    # These hide or disguise GPUs, and we want the hardware.
    plain = {k: v for k, v in variables.items() if not k.startswith((*MASKS, OVERRIDE))}
    rocminfo = run_tool(["rocminfo"], plain, project)
    # What it printed counts even if it then failed or hung, as it has been seen to under WSL.
    named, in_kernel = list(_agents(rocminfo.output)), list(_kfd_devices())
    is_wsl = _is_wsl()
    device_file = "dev/dxg" if is_wsl else "dev/kfd"
    return Machine(
        is_wsl,
        f"/{device_file}",
        os.path.lexists(FILE_SYSTEM / device_file),
        os.access(FILE_SYSTEM / device_file, os.R_OK | os.W_OK),
        max(named, in_kernel, key=len),
        rocminfo,
        run_tool(["amd-smi", "list"], plain, project),
    )


def _is_wsl() -> bool:
    """A custom kernel can lose the name, and a container the files, so any one mark counts."""
    marks = ("proc/sys/fs/binfmt_misc/WSLInterop", "run/WSL", "dev/dxg")
    has_mark = any(os.path.lexists(FILE_SYSTEM / mark) for mark in marks)
    return has_mark or "microsoft" in _read(FILE_SYSTEM / "proc/version").lower()


def _kfd_devices() -> Iterator[Device]:
    for path in sorted((FILE_SYSTEM / _KFD_NODES).glob("*/properties")):
        # A CPU has version 0. gfx90a is 90010: two decimal digits for each hexadecimal one.
        if (found := _KFD_TARGET.search(_read(path))) and (version := int(found[1])):
            yield Device(f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}")


def _agents(output: str) -> Iterator[Device]:
    for agent in _AGENT.split(output):
        if target := _AGENT_TARGET.search(agent):
            product = _AGENT_PRODUCT.search(agent)
            yield Device(target[1], product[1].strip() if product else "")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
