"""`python -m benchmarks [NAME...]` prints the table of docs/performance.md."""

import compileall
import sys

import rocm_lsp
from benchmarks.checking import checking, gpu_heavy, scaling, sglang, short_runs
from benchmarks.figures import HEADER
from benchmarks.latency import editing, requests, starting, typing
from benchmarks.memory import memory

_OF_EDITORS = (typing, editing, starting, requests, memory)
_OF_COMMANDS = (checking, gpu_heavy, sglang, short_runs, scaling)
BENCHMARKS = {each.__name__: each for each in (*_OF_EDITORS, *_OF_COMMANDS)}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not BENCHMARKS.keys() >= set(names):
        sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
    # As pip does for all but an editable install.
    compileall.compile_dir(rocm_lsp.__path__[0], quiet=1)
    print(HEADER)
    for name in names:
        for figure in BENCHMARKS[name]():
            print(figure, flush=True)
