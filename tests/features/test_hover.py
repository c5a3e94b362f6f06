import pytest

from fixtures import analyse
from rocm_lsp.features.hovers.hover import hover

PRELUDE = "import os\nimport torch\nimport torch.distributed as dist\n"


def hover_at(tmp_path, code):
    """`$` marks the cursor."""
    text = PRELUDE + code + "\n"
    analysis = analyse(tmp_path / "main.py", text.replace("$", ""))
    found = hover(analysis, text.index("$"))
    return found, found and analysis.text[slice(*found.span)]


@pytest.mark.parametrize(
    ("code", "marked", "says"),
    [
        ("torch.cuda.set_$device(0)", "set_device", "set_device"),
        ("torch.cu$da.set_device(0)", "cuda", "HIP"),
        ("from torch.cuda import empty_$cache as free", "empty_cache as free", "empty_cache"),
        ("from torch.cuda import empty_cache as free\nfr$ee()", "free", "empty_cache"),
        ("s = torch.cuda.Stream()\ns.synch$ronize()", "synchronize", "stream"),
        ("e = torch.cuda.Event()\ne.elapsed_$time(e)", "elapsed_time", "elapsed_time"),
        ("torch.device('cu$da:0')", "'cuda:0'", "AMD"),
        ("def f(x, i):\n    x.to(f'cu$da:{i}')", "f'cuda:{i}'", "AMD"),
        ("def f(x):\n    return x.cu$da()", "cuda", ".cuda()"),
        ("def f(x):\n    return x.device.ty$pe", "type", '"cuda"'),
        ("dist.init_process_group('nc$cl')", "'nccl'", "RCCL"),
        ("torch.backends.cudnn.bench$mark = True", "benchmark", "MIOpen"),
        ("torch.version.h$ip", "hip", "HIP"),
        ("torch.version.cu$da", "cuda", "None"),
        ("os.environ['NCCL_DE$BUG'] = 'INFO'", "NCCL_DEBUG", "RCCL"),
        ("os.getenv('ROCR_VISIBLE_$DEVICES')", "ROCR_VISIBLE_DEVICES", "ROCR"),
        ("os.system('watch nvidia-$smi -L')", "nvidia-smi", "amd-smi"),
        ("torch.comp$ile(model)", "compile", "Inductor"),
        ("torch.compile(model, mode='max-auto$tune')", "'max-autotune'", "matmul templates"),
        ("torch.nn.parallel.Distributed$DataParallel(m)", "DistributedDataParallel", "RCCL"),
        ("from torch.distributed.fsdp import fully_$shard", "fully_shard", "FSDP"),
        ("torch.profiler.pro$file()", "profile", "hipLaunchKernel"),
        ("os.environ['MIOPEN_FIND_$MODE'] = '2'", "MIOPEN_FIND_MODE", "FAST"),
        ("os.environ['TORCH_NCCL_BLOCK$ING_WAIT'] = '1'", "TORCH_NCCL_BLOCKING_WAIT", "itself"),
        ("import tenso$rrt", "tensorrt", "ROC101"),
        ("torch.device('ro$cm')", "'rocm'", "ROC301"),
        ("if torch.version.cuda:\n    import tenso$rrt", "tensorrt", "MIGraphX"),
    ],
)
def test_explains(tmp_path, code, marked, says):
    found, text = hover_at(tmp_path, code)
    assert text == marked
    assert says in found.markdown
    assert "](https://" in found.markdown
    assert "https://" in found.plain
    assert not any(mark in found.plain for mark in ("**", "`", "]("))


@pytest.mark.parametrize(
    "code",
    [
        "torch.zer$os(1)",
        "torch.ten$sor([1])",
        "tor$ch.cuda.set_device(0)",
        "torch.cuda.set_device(ra$nk)",
        "x = 1  # torch.cu$da",
        "def f(args):\n    return args.cu$da",
        "def f(node):\n    return node.ty$pe",
        "def f(torch):\n    torch.cuda.set_$device(0)",
        "print('the cu$da toolkit')",
        "def broken():\n    torch.cuda.set_$device(0",
    ],
)
def test_leaves_the_rest_to_other_servers(tmp_path, code):
    assert hover_at(tmp_path, code)[0] is None


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("if not torch.version.hip:\n    import tenso$rrt", "`not torch.version.hip` on line 4"),
        ("def f():\n    if torch.version.hip:\n        return\n    import tenso$rrt", "on line 5"),
        (
            "if torch.version.cuda:\n    def f():\n        import tenso$rrt",
            "`torch.version.cuda` on",
        ),
        ("try:\n    import tenso$rrt\nexcept ImportError:\n    pass", "handler on line 6"),
        ("def _f():\n    import tenso$rrt\ntorch.version.cuda and _f()", "Every way here"),
        ("if torch.version.cuda and '`[a](b)':\n    import tenso$rrt", "and ''[a](b)'` on line"),
    ],
)
def test_names_the_guard(tmp_path, code, note):
    assert note in hover_at(tmp_path, code)[0].markdown


def test_it_speaks_of_the_chosen_gpus(tmp_path):
    (tmp_path / "rocm-lsp.toml").write_text('gpus = ["MI300X", "MI250X", "gfx1030"]')
    found, _ = hover_at(tmp_path, "torch.bfloat$16")
    assert "On MI300X and MI250X, it is native. On gfx1030, there are no" in found.markdown


def test_a_method_of_another_class_is_not_torchs(tmp_path):
    (tmp_path / "boxes.py").write_text("class Box:\n    def cuda(self): ...\n")
    assert hover_at(tmp_path, "from boxes import Box\ndef f(x: Box):\n    x.cu$da()")[0] is None


def test_the_receiver_of_a_stream_method_is_inferred(tmp_path):
    code = "def f(streams: list[torch.cuda.Stream]):\n    streams[0].wait_$event(e)"
    assert "event" in hover_at(tmp_path, code)[0].markdown


def test_no_part_of_a_faulty_expression_is_said_to_work(tmp_path):
    found, _ = hover_at(tmp_path, "torch.ver$sion.cuda.split('.')")
    assert "ROC201" in found.markdown and "Works" not in found.markdown
