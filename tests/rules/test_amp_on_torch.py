"""Runs programs on real torch before and after their fixes, with a GPU's presence faked."""

import ast
import warnings
from textwrap import dedent

import pytest
import torch
from programs import fixed, load

REGION = """
def state():
    devices = ("cuda", "cpu")
    enabled = [T.is_autocast_enabled(device) for device in devices]
    dtypes = [T.get_autocast_dtype(device) for device in devices]
    return enabled, dtypes, T.is_autocast_cache_enabled()
"""

CALLS = {
    "defaults": "()",
    "flag": "(True)",
    "switched off": "(False)",
    "two positionals": "(True, T.bfloat16)",
    "three positionals": "(True, T.float16, False)",
    "keywords": "(cache_enabled=False, enabled=True)",
    "parenthesised": "((1 > 0), (T.bfloat16),)",
    "comments": "(  # why\n        True,  # é 🙂\n        # more\n    )",
    "keyword mapping": "(dtype=T.float16, cache_enabled=True, **{'enabled': True})",
}

IMPORTS = {
    "import torch": "torch.cuda.amp.autocast",
    "import torch as th": "th.cuda.amp.autocast",
    "import torch.cuda.amp": "torch.cuda.amp.autocast",
    "import torch.cuda.amp as amp": "amp.autocast",
    "import torch.cuda as gpu": "gpu.amp.autocast",
    "import torch.nn": "torch.cuda.amp.autocast_mode.autocast",
    "from torch import cuda": "cuda.amp.autocast",
    "from torch.cuda import amp": "amp.autocast",
    "from torch.cuda import amp as mixed": "mixed.autocast",
    "from torch.cuda.amp import autocast": "autocast",
    "from torch.cuda.amp import (\n    autocast as cast,  # short\n)": "cast",
    "from torch.cuda.amp import autocast_mode": "autocast_mode.autocast",
    "from torch.cuda.amp.autocast_mode import autocast": "autocast",
    "from torch.cpu.amp import autocast": "autocast",
    "from torch.cpu import amp": "amp.autocast",
}

PROGRAMS = {
    "scaler": """
        import torch
        def run():
            scalers = [
                torch.cuda.amp.GradScaler(),
                torch.cuda.amp.GradScaler(1024.0, 4.0),
                torch.cuda.amp.GradScaler(*[8.0], enabled=False),
                torch.cuda.amp.GradScaler(**{"growth_interval": 3}),
                torch.cpu.amp.GradScaler(2.0),
            ]
            return [vars(scaler) for scaler in scalers]
    """,
    "decorator": """
        from torch.cuda.amp import autocast
        class Model:
            @autocast(True)
            def autocast(self):
                return state()
        def run():
            return Model().autocast()
    """,
    "custom functions": """
        import torch
        from torch.cuda.amp import custom_bwd, custom_fwd
        seen = []
        def function(wrap_forward):
            class Function(torch.autograd.Function):
                forward = staticmethod(wrap_forward(lambda ctx, x: seen.append(state()) or x * 2))
                @staticmethod
                @custom_bwd
                def backward(ctx, gradient):
                    seen.append(state())
                    return gradient
            return Function
        def bare(forward):
            @custom_fwd
            def wrapped(ctx, x):
                return forward(ctx, x)
            return wrapped
        def run():
            for wrap in (bare, custom_fwd(cast_inputs=torch.float32), lambda f: custom_fwd(f)):
                with torch.autocast("cuda"):
                    y = function(wrap).apply(torch.ones((), requires_grad=True))
                y.backward()
            return seen
    """,
    "local imports": """
        def other():
            from torch.cuda.amp import autocast
            return autocast(False)
        def run():
            from torch.cuda.amp import GradScaler, autocast
            with other(), autocast():
                return state(), GradScaler(2.0).get_scale()
    """,
    "f-string": """
        import torch
        def run():
            return f"é {torch.cuda.amp.GradScaler(4.0).get_scale()}"
    """,
    "renames": """
        from torch.cuda import max_memory_cached, memory_cached
        import torch
        def run():
            return memory_cached(), max_memory_cached(), torch.get_autocast_gpu_dtype()
    """,
    "attention backends": """
        import torch
        from torch.backends.cuda import sdp_kernel
        def flags():
            names = ("flash", "math", "mem_efficient", "cudnn")
            return [getattr(torch.backends.cuda, f"{name}_sdp_enabled")() for name in names]
        def run():
            with sdp_kernel(False, enable_mem_efficient=False):
                some = flags()
            with torch.backends.cuda.sdp_kernel():
                return some, flags()
    """,
}


@pytest.fixture(autouse=True)
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)


def observe(source):
    """What `run` gives alone and in a region with other defaults, and whether torch objected."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = []
        for outer in (torch.no_grad, lambda: torch.autocast("cuda", torch.bfloat16, True, False)):
            module = load(f"{source}{REGION}\nT = __import__('torch')")
            with outer(), torch.enable_grad():
                results.append(module.run())
    return results, any("deprecated" in str(warning.message) for warning in caught)


def unused_imports(source):
    nodes = list(ast.walk(ast.parse(source)))
    bound = {(n.asname or n.name).partition(".")[0] for n in nodes if isinstance(n, ast.alias)}
    return bound - {node.id for node in nodes if isinstance(node, ast.Name)}


def check(folder, source):
    # The project holds the outer region that `observe` runs it in.
    (folder / "caller.py").write_text("import torch\ntorch.autocast('cuda', half, True, False)")
    after = fixed(folder, source)
    results, is_deprecated = observe(source)
    assert is_deprecated
    assert observe(after) == (results, False)
    assert not unused_imports(after)
    assert "cuda.amp" not in after
    assert after.count("#") == source.count("#")
    return after


def region(statement, call):
    return f"{statement}\n\ndef run():\n    with {call}:\n        return state()\n"


@pytest.mark.parametrize("arguments", CALLS.values(), ids=CALLS)
def test_autocast_arguments(arguments, tmp_path):
    check(tmp_path, region("import torch", f"torch.cuda.amp.autocast{arguments}"))


@pytest.mark.parametrize(("statement", "name"), IMPORTS.items())
def test_import_forms(statement, name, tmp_path):
    check(tmp_path, region(statement, f"{name}(True)"))


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_programs(source, tmp_path):
    check(tmp_path, dedent(source))


def test_tabs_and_line_ends_stay(tmp_path):
    source = dedent(PROGRAMS["local imports"]).replace("    ", "\t").replace("\n", "\r\n")
    after = check(tmp_path, source)
    assert after.count("\n") == after.count("\r\n")
    assert "    " not in after


def test_a_subclass_keeps_the_old_base(tmp_path):
    source = dedent("""
        from torch.cuda.amp import GradScaler
        class Small(GradScaler):
            def __init__(self):
                super().__init__(8.0)
        def run():
            return Small().get_scale(), GradScaler(4.0).get_scale()
    """)
    after = fixed(tmp_path, source, unsafe=True)
    assert 'torch.amp.GradScaler("cuda", 4.0)' in after
    assert observe(after)[0] == observe(source)[0] == [(8.0, 4.0)] * 2


@pytest.mark.parametrize("test", ["isinstance(scaler, GradScaler)", "type(scaler) is GradScaler"])
def test_a_type_test_holds_back_the_safe_fix(test, tmp_path):
    source = dedent(f"""
        from torch.cuda.amp import GradScaler
        def check(scaler):
            return {test}
        def run():
            return check(GradScaler())
    """)
    assert fixed(tmp_path, source) == source


def test_isinstance_moves_with_the_calls(tmp_path):
    source = dedent("""
        import torch
        def run():
            return isinstance(torch.cuda.amp.GradScaler(), (int, torch.cuda.amp.GradScaler))
    """)
    assert observe(fixed(tmp_path, source, unsafe=True)) == ([True, True], False)
