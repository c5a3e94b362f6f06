"""`python -m benchmarks.upstream TORCH.whl TRITON.whl` lists where the catalogue is behind them.

The torch wheel is only read. Triton is unpacked and run, to see which GPUs it compiles for.
"""

import ast
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from email import message_from_string
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.version import Version

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Release, release_name
from rocm_lsp.knowledge.releases import allows
from rocm_lsp.knowledge.topics import AMD_OPTIONS, NVIDIA_OPTIONS, TRITON_DROPS

_COVERED = ("torch.cuda", "torch.backends.cuda", "torch.accelerator")
"""Every public name of these has an entry."""
_LIBDEVICE = "triton.language.extra.libdevice."
_SET_BY_TRITON = {"arch", "warp_size"}
_OPTIONS = ("HIPOptions", "CUDAOptions")
_PROBE = """
import sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def kernel(pointer):
    tl.store(pointer, 1.0)

source = triton.compiler.ASTSource(kernel, {"pointer": "*fp32"})
for name, lanes in (each.split(":") for each in sys.argv[1:]):
    try:
        triton.compile(source, GPUTarget("hip", name, int(lanes)))
        print(name, flush=True)
    except Exception:
        pass
"""


class Wheel:
    def __init__(self, path: Path) -> None:
        self.archive = ZipFile(path)
        self.files = set(self.archive.namelist())
        name = next(each for each in self.files if each.endswith(".dist-info/METADATA"))
        self.metadata = message_from_string(self.text(name))
        self.version = Version(self.metadata["Version"])

    def text(self, name: str) -> str:
        return self.archive.read(name).decode()

    def source_of(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        name = next(
            (each for each in (f"{stem}/__init__.py", f"{stem}.py") if each in self.files), ""
        )
        return self.text(name) if name else None

    def has(self, name: str) -> bool:
        """Whether the nearest module has the next word of the name."""
        module, rest = name.partition("()")[0], []
        while self.source_of(module) is None and "." in module:
            module, _, last = module.rpartition(".")
            rest.append(last)
        return not rest or rest[-1] in self._words_in(module)

    def _words_in(self, module: str) -> frozenset[str]:
        source = self.source_of(module) or ""
        starred = re.findall(r"^ *from (\.?)([\w.]+) import \*", source, re.MULTILINE)
        others = {f"{module}.{name}" if dot else name for dot, name in starred} - {module, "torch"}
        stubs = (each for each in self.files if module == "torch" and each.endswith(".pyi"))
        return _words(source).union(
            *map(self._words_in, others), *map(_words, map(self.text, stubs))
        )


@cache
def _words(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source))


def of_torch(torch: Wheel) -> Iterator[str]:
    release, known = torch.version.release[:2], catalogue()
    for name, entry in known.names(Kind.API).items():
        is_expected = entry.fails_on != "all" and (entry.since or release) <= release
        if name.startswith("torch.") and "*" not in name and torch.has(name) != is_expected:
            if is_expected or torch.source_of(name):
                yield f"`{name}` has {'gone' if is_expected else 'come'}."
    for module in _COVERED:
        for name in _exports(torch.source_of(module) or ""):
            if not known.get(Kind.API, f"{module}.{name}"):
                yield f"`{module}.{name}` has no entry."
    row = next((each for each in known.releases if each.release == release), None)
    if row is None:
        yield f"torch {release_name(release)} is not in the table of releases."
    for requirement in map(Requirement, torch.metadata.get_all("Requires-Dist", []) if row else ()):
        if requirement.name == "triton" and not allows(
            "triton", str(requirement.specifier), release
        ):
            yield f"torch requires triton{requirement.specifier}, and the table has {row.triton}."
        if (cuda := re.search(r"-cu(\d\d)$", requirement.name)) and int(cuda[1]) != row.cuda:
            yield f"torch is built for CUDA {cuda[1]}, and the table has {row.cuda}."


def _exports(source: str) -> list[str]:
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            return ast.literal_eval(node.value)
    return []


def of_triton(triton: Wheel, release: Release) -> Iterator[str]:
    def functions(module: str) -> set[str]:
        return set(re.findall(r"^def (\w+)", triton.source_of(module) or "", re.MULTILINE))

    def options(backend: str) -> set[str]:
        body = ast.parse(triton.text(f"triton/backends/{backend}/compiler.py")).body
        own = next(n for n in body if isinstance(n, ast.ClassDef) and n.name in _OPTIONS)
        return {n.target.id for n in own.body if isinstance(n, ast.AnnAssign)} - _SET_BY_TRITON

    hip = functions("triton.language.extra.hip.libdevice")
    for name in sorted(functions(_LIBDEVICE[:-1])):
        entry = catalogue().get(Kind.API, _LIBDEVICE + name)
        if (name in hip) == bool(entry and not (entry.fixed_in and entry.fixed_in <= release)):
            yield f"`libdevice.{name}` has {'a' if name in hip else 'no'} HIP side."
    amd, nvidia = options("amd"), options("nvidia")
    for vendor, own, known in (
        ("AMD", amd - nvidia, AMD_OPTIONS),
        ("NVIDIA", nvidia - amd, NVIDIA_OPTIONS),
    ):
        yield from (
            f"`{name}` is an option of {vendor}'s alone." for name in sorted(own - {*known})
        )
        yield from (f"`{name}` is an option of both." for name in known if name in amd & nvidia)


def of_targets(triton: Wheel, release: Release) -> Iterator[str]:
    gpus = [
        gpu for gpu in catalogue().gpus.values() if gpu.default or gpu.family in TRITON_DROPS[1]
    ]
    with tempfile.TemporaryDirectory() as folder:
        triton.archive.extractall(folder)
        (probe := Path(folder, "probe.py")).write_text(_PROBE)
        command = [sys.executable, probe, *(f"{gpu.name}:{gpu.warp_size}" for gpu in gpus)]
        environment = os.environ | {"TRITON_CACHE_DIR": folder}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    for gpu in gpus:
        is_dropped = release >= TRITON_DROPS[0] and gpu.family in TRITON_DROPS[1]
        if (gpu.name in done.stdout.split()) == is_dropped:
            yield f"Triton {'compiles' if is_dropped else 'does not compile'} for {gpu.name}."


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    torch, triton = (Wheel(Path(each)) for each in sys.argv[1:])
    release = torch.version.release[:2]
    changes = [*of_torch(torch), *of_triton(triton, release), *of_targets(triton, release)]
    print(*dict.fromkeys(changes), sep="\n", end="\n" * bool(changes))
    print(f"torch {torch.version} and Triton {triton.version}: {len(changes)} to look into.")
    sys.exit(bool(changes))
