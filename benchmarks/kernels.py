"""For each CUDA source of some published packages: does the HIP compiler reject it, and do we?

    python -m benchmarks.kernels --llvm LLVM --hip HIP [--fix] FOLDER...

Each folder is an unpacked release. The compiler gets the macros and include folders that we read
from the build, and its answers are kept beside HIP's headers.
"""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count
from pathlib import Path
from typing import NamedTuple

from benchmarks.hip_compiler import Compiler, hipified
from rocm_lsp.features.config.configuration import configure
from rocm_lsp.features.config.options import Options
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.knowledge.hip_names import hip_names
from rocm_lsp.rules.native.checks import faults_of
from rocm_lsp.rules.native.codes import SHARED_MEMORY
from rocm_lsp.semantics.domain.builds import Recipe, Route
from rocm_lsp.semantics.native.unit import units_of
from rocm_lsp.semantics.project.compilations import jobs_reading, sources_of

GPU = "gfx942"
_NOT_FOUND = re.compile(r"'(\S+)' file not found")
_ON_ANY_GPU = "DeprecatedTypeProperties"
"""Code for an older torch fails with nvcc too."""


class Case(NamedTuple):
    root: Path
    source: Path
    recipe: Recipe
    ours: list[str]


def cases_in(root: Path) -> Iterator[Case]:
    settings = configure(root, Options.parse({"gpus": [GPU]}, "", from_user=True)).settings
    workspace = Workspace()
    workspace.folders = {root}
    for path in sorted(root.rglob("*.cu")):
        project = workspace.analyse(path, path.read_text(errors="replace"), settings).project
        for job in [job for job in jobs_reading(project, path) if job.pieces[0].path == path][:1]:
            files = project.native_files
            [unit] = units_of(sources_of(project, job), job.recipe, project.worlds.gpus, files)
            faults = (f for f in faults_of(unit, files.is_vendored) if f.rule is not SHARED_MEMORY)
            ours = [f"{f.rule.code} {f.message}" for f in faults if f.verdict is Verdict.BREAKS]
            if job.recipe.route is not Route.RAW:
                yield Case(root, path, job.recipe, ours)


def errors_of(compiler: Compiler, case: Case) -> list[str]:
    texts = (path.read_bytes() for path in sorted(case.root.rglob("*.[ch]*")) if path.is_file())
    amd = case.recipe.amd
    key = hashlib.sha256(b"".join([*texts, repr((case.recipe.route, amd.macros)).encode()]))
    key.update(repr([each.relative_to(case.root) for each in (case.source, *amd.folders)]).encode())
    kept = compiler.hip / "answers" / key.hexdigest()
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(_compile(compiler, case))
    return [line for line in kept.read_text().splitlines() if _ON_ANY_GPU not in line]


def lacks_a_file(errors: list[str]) -> bool:
    """A header that is not NVIDIA's: of a ROCm library, or one that the release leaves out."""
    names = _NOT_FOUND.findall("\n".join(errors))
    nvidias = hip_names().cuda_headers
    return any(name not in nvidias and not catalogue().get(Kind.HEADER, name) for name in names)


def _compile(compiler: Compiler, case: Case) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        copy, amd = Path(scratch, "copy").resolve(), case.recipe.amd
        shutil.copytree(case.root, copy)
        source, *folders = (copy / p.relative_to(case.root) for p in (case.source, *amd.folders))
        (build := Path(scratch, "build")).mkdir()
        root = copy if case.recipe.route is Route.EXTENSION else build
        if not (converted := hipified(root, [source], folders)):
            return "hipify does not end"
        flags = [
            f"-U{name}" if value is None else f"-D{name}={value}" for name, value in amd.macros
        ]
        done = compiler.run(
            converted[0], "-ferror-limit=0", *flags, *(f"-I{each}" for each in folders), gpu=GPU
        )
        lines = (
            line
            for line in done.stderr.splitlines()
            if " error:" in line and "too many" not in line
        )
        return "\n".join(lines).replace(f"{copy}/", "") if done.returncode else ""


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    Compiler.add_options(parser)
    parser.add_argument("--fix", action="store_true", help="apply all fixes to a copy first")
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    compiler, tally = Compiler(arguments.llvm, arguments.hip), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cpu_count()) as pool:
        roots = [shutil.copytree(each, Path(scratch, each.name)) for each in arguments.folders]
        for root in roots if arguments.fix else ():
            fix = [sys.executable, "-m", "rocm_lsp", "check", "--fix", "--unsafe-fixes", root]
            subprocess.run(fix, stdout=subprocess.DEVNULL, check=False)
        cases = [case for root in roots for case in cases_in(root)]
        for case, errors in zip(cases, pool.map(partial(errors_of, compiler), cases), strict=True):
            outcome = (
                f"{'rejected' if errors else 'compiles'}, {'reported' if case.ours else 'quiet'}"
            )
            outcome = "no answer" if lacks_a_file(errors) else outcome
            tally[outcome] += 1
            print(f"{outcome}: {case.source.relative_to(scratch)}", flush=True)
            if bool(errors) != bool(case.ours):
                print(*(f"    {line[:220]}" for line in (errors or case.ours)[:3]), sep="\n")
    agreed = tally["rejected, reported"] + tally["compiles, quiet"]
    print(f"{dict(tally)}\nagreed on {agreed} of {tally.total() - tally['no answer']}")


if __name__ == "__main__":
    main()
