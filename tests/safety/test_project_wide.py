"""A fix that is safe in a file alone is held back by what another file does, and only by that."""

import json
from textwrap import dedent

import pytest

from fixtures import settings_for
from rocm_lsp.features.fixing import fix_all
from rocm_lsp.features.workspace import Workspace

IMPORTED = """
    from torch.cuda.amp import autocast
    def step(x):
        with autocast():
            return x
"""
SPELLED_OUT = """
    import torch
    def step(x):
        with torch.cuda.amp.autocast():
            return x
"""
SCALER = """
    import torch
    def make():
        return torch.cuda.amp.GradScaler()
"""
RAISES = """
    def check(x, n):
        raise ValueError(f"x must be a CUDA tensor with {n} rows")
"""
WARNS = """
    import warnings
    def check():
        warnings.warn("Training on a CUDA-capable GPU is faster")
"""
MISSING_NAME = """
    import torch
    def count():
        return torch.hip.device_count()
"""
DEVICE = """
    import torch
    class Probe:
        def __init__(self):
            self.device = torch.device("rocm")
"""
CONSTANT = 'import torch\nAMD = torch.device("hip")\n'
TENSOR = """
    import torch
    def counter():
        return torch.cuda.LongTensor([0])
"""
VARIABLE = 'import os\nos.environ["CUDA_LAUNCH_BLOCKING"] = "1"\n'


def notebook(*cells):
    cells = [{"cell_type": "code", "source": cell} for cell in cells]
    return json.dumps({"cells": cells, "nbformat": 4})


HELD_BACK = {
    "import by a sibling": (IMPORTED, {"pkg/use.py": "from .train import autocast"}),
    "import in a function": (IMPORTED, {"a.py": "def f():\n from pkg.train import autocast as c"}),
    "attribute of the module": (IMPORTED, {"a.py": "from pkg import train as t\nt.autocast()"}),
    "getattr": (IMPORTED, {"a.py": "import pkg.train\ngetattr(pkg.train, 'autocast')"}),
    "module loaded by name": (IMPORTED, {"a.py": "m = import_module('pkg.train')\nm.autocast()"}),
    "by a bare name": (IMPORTED, {"a.py": "m = __import__('train')\nm.autocast()"}),
    "star": (IMPORTED, {"a.py": "from pkg.train import *\nclass A(autocast): ..."}),
    "star re-export": (
        IMPORTED,
        {"pkg/__init__.py": "from .train import *", "a.py": "from pkg import autocast"},
    ),
    "two stars": (
        IMPORTED,
        {"pkg/__init__.py": "from .train import *", "a.py": "from pkg import *\nautocast(False)"},
    ),
    "notebook": (IMPORTED, {"a.ipynb": notebook("!ls", "from pkg.train import autocast")}),
    "notebook that runs it": (IMPORTED, {"a.ipynb": notebook("%run pkg/train.py", "autocast()")}),
    "doctest in prose": (IMPORTED, {"README.md": ">>> from pkg.train import autocast\n"}),
    "doctest elsewhere": (
        IMPORTED,
        {"a.py": '"""\n>>> import pkg.train as t\n>>> t.autocast\n"""'},
    ),
    "configuration": (IMPORTED, {"conf/a.yaml": "_target_: pkg.train.autocast"}),
    "script with no suffix": (IMPORTED, {"go": "#!/bin/python\nfrom pkg.train import autocast"}),
    "importer that does not parse": (IMPORTED, {"a.py": "import pkg.train\npkg.train.autocast(("}),
    "excluded importer": (
        IMPORTED,
        {"old/a.py": "from pkg.train import autocast", "rocm-lsp.toml": "exclude = ['old']"},
    ),
    "patch of the module's name": (IMPORTED, {"a.py": "patch('pkg.train.autocast')"}),
    "patch in an f-string": (IMPORTED, {"a.py": "M = 'pkg.train'\npatch(f'{M}.autocast')"}),
    "patch.object": (IMPORTED, {"a.py": "from pkg import train\npatch.object(train, 'autocast')"}),
    "patch.multiple": (IMPORTED, {"a.py": "patch.multiple('pkg.train', autocast=None)"}),
    "assignment": (IMPORTED, {"a.py": "from pkg import train\ntrain.autocast = None"}),
    "patch of torch's name": (SPELLED_OUT, {"a.py": "mocker.patch('torch.cuda.amp.autocast')"}),
    "patch through the module": (
        SPELLED_OUT,
        {"a.py": "patch('pkg.train.torch.cuda.amp.autocast')"},
    ),
    "patch by a constant": (SPELLED_OUT, {"a.py": "OLD = 'torch.cuda.amp.autocast'\npatch(OLD)"}),
    "patch of the new name": (SPELLED_OUT, {"a.py": "patch('torch.amp.autocast')"}),
    "monkeypatch": (
        SPELLED_OUT,
        {"a.py": "from torch.cuda import amp\nmonkeypatch.setattr(amp, 'autocast', f)"},
    ),
    "assignment to torch": (SPELLED_OUT, {"a.py": "import torch\ntorch.cuda.amp.autocast = f"}),
    "patch of torch's module": (
        SPELLED_OUT,
        {"test_a.py": "import train\npatch('torch.cuda.amp')"},
    ),
    "torch's module swapped": (
        SPELLED_OUT,
        {"a.py": "import torch\ntorch.cuda.amp = torch.npu.amp"},
    ),
    "the module's torch": (SPELLED_OUT, {"test_a.py": "patch('pkg.train.torch')"}),
    "a mock of torch": (SPELLED_OUT, {"a.py": "fake.cuda.amp.autocast.assert_called_once()"}),
    "a stub of torch": (SPELLED_OUT, {"a.py": "sys.modules['torch'] = stub(autocast=f)"}),
    "expected warning": (
        SPELLED_OUT,
        {"a.py": "from pkg.train import step\nwith pytest.warns(FutureWarning):\n step(1)"},
    ),
    "isinstance": (SCALER, {"a.py": "import torch\nisinstance(x, torch.cuda.amp.GradScaler)"}),
    "under another name": (
        SCALER,
        {
            "compat.py": "from torch.cuda.amp import GradScaler as Scaler",
            "a.py": "from compat import Scaler\nisinstance(x, Scaler)",
        },
    ),
    "table by class": (SCALER, {"a.py": "from torch.cuda import amp\nT = {amp.GradScaler: 1}"}),
    "tuple of classes": (SCALER, {"a.py": "from torch.cuda.amp import *\nT = (int, GradScaler)"}),
    "singledispatch": (
        SCALER,
        {"a.py": "import torch\n@save.register\ndef _(s: torch.cuda.amp.GradScaler): ..."},
    ),
    "safe_globals": (SCALER, {"a.py": "import torch\nsafe_globals([torch.cuda.amp.GradScaler])"}),
    "match": (SCALER, {"a.py": "import torch\nmatch x:\n case torch.cuda.amp.GradScaler(): ..."}),
    "exactly the new class": (SCALER, {"a.py": "import torch\ntype(x) is torch.amp.GradScaler"}),
    "checked field": (
        SCALER,
        {"a.py": "import pydantic, torch\nclass A(B):\n s: torch.cuda.amp.GradScaler"},
    ),
    "patched method": (SCALER, {"a.py": "patch('torch.cuda.amp.GradScaler.step')"}),
    "pytest.raises": (RAISES, {"a.py": r"raises(E, match=r'be a CUDA\stensor with \d+ rows$')"}),
    "pattern in a table": (RAISES, {"a.py": "CASES = [(1, 'st be a CUDA ten')]"}),
    "whole message": (RAISES, {"a.py": "assert text == 'x must be a CUDA tensor with 3 rows'"}),
    "bare word": (RAISES, {"a.py": "if 'CUDA' in str(error): ..."}),
    "lower case": (RAISES, {"a.py": "any(k in str(e).lower() for k in ('cuda', 'memory'))"}),
    "wildcards": (RAISES, {"a.py": "raises(E, match='must.*CUDA.*rows')"}),
    "alternatives": (RAISES, {"a.py": "raises(E, match='(CPU|CUDA) tensor')"}),
    "doctest's traceback": (
        RAISES,
        {"a.rst": ">>> f()\nTraceback (most recent call last):\nE: x must be a CUDA ...\n"},
    ),
    "grep": (RAISES, {"test.sh": "python a.py 2>&1 | grep -q CUDA"}),
    "warning filter": (WARNS, {"a.py": "filterwarnings('ignore', 'Training on a CUDA')"}),
    "filter in settings": (WARNS, {"pytest.ini": "filterwarnings =\n ignore:Training on a CUDA"}),
    "filter with a category": (WARNS, {"a.py": "mark('ignore:Training on a CUDA:UserWarning')"}),
    "a word that goes": (WARNS, {"a.py": "pytest.warns(match='capable GPU')"}),
    "caller's handler": (
        MISSING_NAME,
        {"a.py": "from pkg import train\ntry:\n train.count()\nexcept AttributeError:\n n = 0"},
    ),
    "handler further up": (
        MISSING_NAME,
        {
            "a.py": "from pkg.train import count\ndef total():\n return count()",
            "b.py": "import a\nwith suppress(Exception):\n a.total()",
        },
    ),
    "function under test": (
        MISSING_NAME,
        {"a.py": "from pkg.train import count\nself.assertRaises(AttributeError, count)"},
    ),
    "constructor in a try": (
        DEVICE,
        {"a.py": "from pkg import Probe\ntry:\n Probe()\nexcept RuntimeError:\n pass"},
    ),
    "device that is compared": (CONSTANT, {"a.py": "from pkg.train import AMD\nx.device == AMD"}),
    "fallback for the CPU": (
        TENSOR,
        {"a.py": "from pkg.train import *\ntry:\n counter()\nexcept TypeError:\n pass"},
    ),
    "variable that is removed": (VARIABLE, {"a.py": "os.environ.pop('CUDA_LAUNCH_BLOCKING')"}),
}

FIXED_ANYWAY = {
    "another name is imported": (IMPORTED, {"a.py": "from pkg.train import step"}),
    "its own import": (IMPORTED, {"a.py": "import pkg.train\nfrom torch import autocast"}),
    "another module's": (IMPORTED, {"a.py": "from other.train import autocast"}),
    "an attribute of its own": (IMPORTED, {"a.py": "import pkg.train\nself.autocast = True"}),
    "a word like the module's name": (
        IMPORTED,
        {"a.py": "train = data['train']\nmodel.autocast = True"},
    ),
    "a star that nobody needs": (IMPORTED, {"pkg/__init__.py": "from .train import *"}),
    "prose": (IMPORTED, {"README.md": "See pkg.train.autocast and torch.cuda.amp.autocast."}),
    "an ignored file": (IMPORTED, {".gitignore": "b/", "b/a.py": "from pkg.train import autocast"}),
    "another patch": (SPELLED_OUT, {"a.py": "import train\npatch('torch.cuda.is_available')"}),
    "another module's torch": (SPELLED_OUT, {"test_a.py": "patch('pkg.other.torch')"}),
    "a type test for no object": (
        SPELLED_OUT,
        {"a.py": "import torch\nf(torch.cuda.amp.autocast)"},
    ),
    "the project's own warning": (
        SPELLED_OUT,
        {"a.py": "from pkg.train import step\nwith warns(FutureWarning, match='`lr`'):\n step(1)"},
    ),
    "test for the wider class": (SCALER, {"a.py": "import torch\nisinstance(x, torch.GradScaler)"}),
    "a plain annotation": (
        SCALER,
        {"a.py": "import torch\ndef f(s: torch.cuda.amp.GradScaler): 1"},
    ),
    "a subclass": (SCALER, {"a.py": "import torch\nclass A(torch.cuda.amp.GradScaler): ..."}),
    "other words of the message": (RAISES, {"a.py": "raises(E, match='with 3 rows')"}),
    "another message": (RAISES, {"a.py": "if 'CUDA out of memory' in str(error): ..."}),
    "the same message": (RAISES, {"a.py": "print('x must be a CUDA tensor')"}),
    "a device": (RAISES, {"a.py": "if 'cuda' in str(device) or kind == 'cuda': f('cuda:0')"}),
    "a handler that gives up": (
        MISSING_NAME,
        {"a.py": "from pkg.train import count\ntry:\n count()\nexcept Exception:\n sys.exit(1)"},
    ),
    "a handler for another error": (
        MISSING_NAME,
        {"a.py": "from pkg.train import count\ntry:\n count()\nexcept OSError:\n pass"},
    ),
    "a handler for both errors": (
        TENSOR,
        {"a.py": "from pkg.train import counter\ntry:\n counter()\nexcept Exception:\n pass"},
    ),
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def is_fixed(root, source, workspace=None):
    source, path = dedent(source), root / "pkg/train.py"
    fixed = fix_all(workspace or Workspace(), path, source, settings_for(path))
    assert not fixed.left_out
    return fixed.text != source


@pytest.fixture
def root(tmp_path):
    write(tmp_path, {".git/HEAD": "", "pkg/__init__.py": "", "pkg/train.py": ""})
    return tmp_path


@pytest.mark.parametrize(("source", "others"), HELD_BACK.values(), ids=HELD_BACK)
def test_held_back(root, source, others):
    assert is_fixed(root, source)
    write(root, others)
    assert not is_fixed(root, source)


@pytest.mark.parametrize(("source", "others"), FIXED_ANYWAY.values(), ids=FIXED_ANYWAY)
def test_fixed_anyway(root, source, others):
    write(root, others)
    assert is_fixed(root, source)


def test_the_reason_names_the_place(root):
    write(root, {"tests/test_a.py": "\nfrom pkg.train import autocast"})
    path = root / "pkg/train.py"
    [finding] = Workspace().analyse(path, dedent(IMPORTED), settings_for(path)).findings
    assert finding.fixes()[0].unsafe == "`tests/test_a.py:2` relies on this file's `autocast`"


def test_a_workspace_that_lives_on_follows_the_disk_and_the_buffers(root):
    workspace, user = Workspace(), root / "new/a.py"
    borrowing = "from pkg.train import autocast"
    assert is_fixed(root, IMPORTED, workspace)
    for text, is_safe in ((borrowing, False), ("from pkg import train", True), (borrowing, False)):
        write(root, {"new/a.py": text})
        workspace.stale()
        assert is_fixed(root, IMPORTED, workspace) == is_safe
    workspace.analyse(user, "", settings_for(user))
    assert is_fixed(root, IMPORTED, workspace)
    workspace.close(user)
    assert not is_fixed(root, IMPORTED, workspace)
    user.unlink()
    workspace.stale()
    assert is_fixed(root, IMPORTED, workspace)


def test_a_doubt_of_the_disk_takes_back_what_was_found_safe(root):
    workspace, path = Workspace(), root / "pkg/train.py"

    def reason():
        [finding] = workspace.analyse(path, dedent(IMPORTED), settings_for(path)).findings
        return finding.fixes()[0].unsafe

    assert not reason()
    write(root, {"a.py": "from pkg.train import autocast"})
    workspace.doubt_disk()
    assert reason() == "`a.py:1` relies on this file's `autocast`"


def test_a_package_at_the_top_of_the_disk_has_no_name_to_search_for(root):
    path = root / "pkg/train.py"
    project = Workspace().analyse(path, "", settings_for(path)).project
    assert project.index.search([""], lambda file: [file.path.name]) == ["__init__.py", "train.py"]


def test_outside_a_repository_the_users_folder_is_the_project(tmp_path):
    write(tmp_path, {"src/pkg/__init__.py": "", "tests/a.py": "from pkg.train import autocast"})
    workspace = Workspace()
    workspace.folders = {tmp_path}
    assert not is_fixed(tmp_path / "src", IMPORTED, workspace)


def test_nothing_is_safe_in_a_project_that_cannot_be_read_whole(root, monkeypatch):
    monkeypatch.setattr("rocm_lsp.features.files.saved_project.MOST_ENTRIES", 1)
    assert not any(is_fixed(root, source) for source in (IMPORTED, SPELLED_OUT, RAISES))
