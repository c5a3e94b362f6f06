"""Runs guarded modules without TensorRT, and with a stand-in for it."""

import sys
from textwrap import dedent
from types import ModuleType

import pytest
from programs import fixed, load

from fixtures import settings_for
from rocm_lsp.features.workspace import Workspace
from rocm_lsp.text.edits import apply_edits

UNRELATED = "def other():\n    return 1\n"

GUARDED = {
    "function": """
        import tensorrt as trt
        def run():
            "Documented."
            return trt.Logger(1).level
    """,
    "one-line function": """
        import tensorrt as trt
        def run(): return trt.INFO
    """,
    "annotations": """
        from typing import Literal
        from tensorrt import Logger
        current: Logger | None = None
        class Holder:
            logger: Logger
            def get(self, kind: tuple[Logger, Literal["a"]] = ()) -> Logger:
                return Logger(2)
        def run():
            return Holder().get().level
    """,
    "annotation that is read": """
        import tensorrt as trt
        def run():
            def kernel(logger: trt.Logger): ...
            return kernel.__annotations__
    """,
    "several imports": """
        import tensorrt
        from tensorrt import INFO
        import os
        from tensorrt import (
            Logger,  # for messages
        )
        def run():
            return Logger(INFO).level, tensorrt.INFO, os.name
    """,
    "shared statement": """
        import os, tensorrt, sys  # all at once
        SYSTEM = os.name, sys.maxsize
        def run():
            return tensorrt.INFO
    """,
    "branches": """
        import tensorrt as trt
        def run(kinds=("onnx", "engine")):
            for kind in kinds:
                if kind == "other":
                    return trt.Logger
                elif kind == "engine": return f"{trt.INFO}"
    """,
    "closure and shadowing": """
        import tensorrt as trt
        def unrelated(trt):
            return [trt for trt in trt]
        SEEN = unrelated([1])
        def run():
            @staticmethod
            def inner(level=trt.INFO):
                return level
            return inner(), [trt for trt in (trt.INFO,)]
    """,
    "lambda": """
        import tensorrt as trt
        def run():
            return (lambda: trt.INFO)()
    """,
    "for type checkers too": """
        from __future__ import annotations
        from typing import TYPE_CHECKING
        import tensorrt as trt
        if TYPE_CHECKING:
            Alias = trt.Logger
        def run(logger: trt.Logger | None = None):
            return trt.INFO
    """,
}

LEFT_ALONE = {
    "star": "from tensorrt import *\ndef run():\n    return INFO\n",
    "script": "import tensorrt as trt\nlogger = trt.Logger(1)\nlogger.log()\n",
    "work at import": "import tensorrt as trt\ndef f(x): ...\nf(trt.INFO)\ndef g(): ...\n",
    "registration": "import tensorrt as trt\nKINDS = {}\nKINDS['a'] = trt.INFO\ndef f(): ...\n",
    "other value": "import tensorrt as trt\nLEVEL = None\nLEVEL = trt.INFO\ndef f(): ...\n",
    "decorator": "import tensorrt as trt\n@trt.register\ndef f(): ...\n",
    "decorated annotation": "import tensorrt as trt\n@jit\ndef f(logger: trt.Logger): ...\n",
    "class attribute": "import tensorrt as trt\nclass A:\n    level = trt.INFO\n",
    "two bases": "import tensorrt as trt\nclass A(trt.Logger, trt.Plugin): ...\n",
    "set-up at import": "import tensorrt as trt\nLOGGER = trt.Logger()\ndef f(): ...\n",
    "base class": "import tensorrt as trt\nclass A(trt.Logger): ...\ndef f(): ...\n",
    "default": "import tensorrt as trt\ndef f(level=trt.INFO): ...\ndef g(): ...\n",
    "under if": "if flag:\n    import tensorrt\ndef f():\n    tensorrt.f()\ndef g(): ...\n",
    "local import": "def f():\n    import tensorrt\n",
    "all of a class": "import tensorrt\nclass A:\n    def __init__(self):\n        tensorrt.f()\n",
    "export": "from tensorrt import Logger\n__all__ = ['Logger']\n",
}


@pytest.fixture
def stand_in():
    class Logger:
        def __init__(self, level):
            self.level = level

    package = ModuleType("tensorrt")
    vars(package).update(Logger=Logger, INFO=3, init=lambda logger: None)
    return package


@pytest.mark.parametrize("style", [{}, {"\n": "\r\n", "    ": "\t"}], ids=["plain", "crlf-tabs"])
@pytest.mark.parametrize("source", GUARDED.values(), ids=GUARDED)
def test_guarded(source, style, stand_in, tmp_path, monkeypatch):
    source = dedent(source) + UNRELATED
    for old, new in style.items():
        source = source.replace(old, new)
    after = fixed(tmp_path, source, unsafe=True)
    assert after.count("#") == source.count("#")
    assert not style or after.count("\n") == after.count("\r\n")

    monkeypatch.setitem(sys.modules, "tensorrt", None)
    module = load(after)
    with pytest.raises(ImportError, match="on ROCm, use MIGraphX"):
        module.run()

    monkeypatch.setitem(sys.modules, "tensorrt", stand_in)
    before, module = load(source), load(after)
    assert (module.run(), module.run.__doc__) == (before.run(), before.run.__doc__)


@pytest.mark.parametrize("source", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_left_alone(source, tmp_path):
    assert fixed(tmp_path, source, unsafe=True) == source


def test_paths_that_do_not_need_the_package_work(tmp_path):
    assert load(fixed(tmp_path, dedent(GUARDED["branches"]), unsafe=True)).run(["onnx"]) is None


def test_a_script_fails_when_run_and_not_when_imported(tmp_path):
    source = "import tensorrt as trt\nif __name__ == '__main__':\n    print(trt.INFO)\n"
    source += UNRELATED
    after = fixed(tmp_path, source, unsafe=True)
    assert not load(after).HAS_TENSORRT
    with pytest.raises(ImportError, match="MIGraphX"):
        load(after, "__main__")


def offered(path, source):
    [finding] = Workspace().analyse(path, source, settings_for(path)).findings
    return [apply_edits(source, fix.edits) for fix in finding.fixes()]


def test_an_editor_offers_one_handler_for_local_imports_in_a_row(tmp_path):
    source = "def run():\n    import os, tensorrt_llm\n    from tensorrt_llm import LLM  # big\n"
    [after] = offered(tmp_path / "main.py", source.replace("os, ", ""))
    assert after.count("try:") == 1
    assert max(map(len, after.splitlines())) <= 88
    [after] = offered(tmp_path / "main.py", source)
    with pytest.raises(ImportError, match="It needs an NVIDIA GPU; on ROCm, use vLLM's ROCm build"):
        load(after).run()


def test_a_test_is_offered_nothing(tmp_path):
    assert not offered(tmp_path / "test_kernel.py", "def test():\n    import tensorrt\n")


def test_the_edits_repeat_no_secret(tmp_path):
    source = "import tensorrt  # https://bot:hunter2@example.invalid\ndef f():\n    tensorrt.f()\n"
    path = tmp_path / "main.py"
    [finding] = Workspace().analyse(path, source + UNRELATED, settings_for(path)).findings
    [fix] = finding.fixes()
    assert not any("hunter2" in edit.text for edit in fix.edits)


def test_two_packages_get_a_flag_each(tmp_path):
    source = dedent("""
        import pycuda.autoinit
        import pycuda.driver as cuda, tensorrt as trt
        def copy():
            return cuda.memcpy()
        def build():
            return trt.Builder()
        def other(): ...
    """)
    module = load(fixed(tmp_path, source, unsafe=True))
    with pytest.raises(ImportError, match="HIP Python"):
        module.copy()
    with pytest.raises(ImportError, match="MIGraphX"):
        module.build()
