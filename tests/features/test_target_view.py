import pytest

from fixtures import analyse
from rocm_lsp.features.target_view import closed_branches, inlay_hints
from rocm_lsp.text.edits import Edit, Span, apply_edits


def view(tmp_path, code, settings=""):
    """The code with hints in «» and closed branches in ⟦⟧."""
    (tmp_path / "rocm-lsp.toml").write_text(settings)
    text = "import torch\n" + "".join(
        part.partition("«")[0] for part in code.replace("⟦", "").replace("⟧", "").split("»")
    )
    analysis = analyse(tmp_path / "main.py", text)
    marks = [
        Edit.insert(h.offset, f"«{h.label}»") for h in inlay_hints(analysis, Span(0, len(text)))
    ]
    for start, end in closed_branches(analysis):
        marks += [Edit.insert(start, "⟦"), Edit.insert(end, "⟧")]
    return apply_edits(text, marks).removeprefix("import torch\n")


@pytest.mark.parametrize(
    "code",
    [
        "print(torch.version.cuda«None on ROCm»)\n",
        "x = torch.cuda.get_device_capability()«(9, 4) on MI300X»\n",
        "x = torch.version.cuda.split('.')«torch.version.cuda is None on ROCm»\n",
        "x = f(torch.cuda.get_device_capability(0)[0])"
        "«get_device_capability() is (9, 4) on MI300X»\n",
        "AMD = torch.version.hip is not None«True on ROCm»\n",
        "if torch.version.hip«always true on ROCm»:\n    a()\nelse:\n    ⟦b()\n    c()⟧\n",
        "x = ⟦1⟧ if torch.version.cuda«always false on ROCm» else 2\n",
        "if torch.cuda.get_device_capability()[0] == 12«true on MI450 and RDNA4»:\n    a()\n",
        "if not torch.version.hip«always false on ROCm»:\n"
        "    ⟦def f():\n        a()\n        b()⟧\nc()\n",
        "def green():\n    return not torch.version.hip«False on ROCm»\n"
        "def f():\n    if green()«always false on ROCm»:\n        ⟦print(torch.version.cuda)⟧\n",
        # Nothing that the vendor does not decide, and no guess.
        "if torch.cuda.is_available():\n    a()\nelse:\n    b()\n",
        "print(torch.version.hip)\n",
        "from elsewhere import is_rocm\nif is_rocm():\n    a()\nelse:\n    b()\n",
        "import importlib.util\nif importlib.util.find_spec('cupy'):\n    a()\n",
        "if torch.version.hip and flag:\n    a()\nelse:\n    b()\n",
    ],
)
def test_view(tmp_path, code):
    assert view(tmp_path, code) == code


def test_the_chosen_gpu_is_shown(tmp_path):
    code = "x = torch.cuda.get_device_properties(0).warp_size«32 on RX 9070 XT»\n"
    assert view(tmp_path, code, 'gpus = ["gfx1201"]') == code


@pytest.mark.parametrize(
    ("gpus", "where"),
    [('"gfx1201"', "RX 9070 XT"), ('"gfx1100", "gfx1201"', "RX 7900 XTX and RX 9070 XT")],
)
def test_what_other_gpus_would_change_is_not_said_of_rocm(tmp_path, gpus, where):
    lanes = "torch.cuda.get_device_properties(0).warp_size"
    code = (
        f"x = {lanes}«32 on {where}»\n"
        f"if {lanes} == 64«always false on {where}»:\n    ⟦a()⟧\n"
        "if torch.version.cuda«always false on ROCm»:\n    ⟦a()⟧\n"
    )
    assert view(tmp_path, code, f"gpus = [{gpus}]") == code
    text = f"import torch\nif {lanes} == 64:\n    a()\nif torch.version.cuda:\n    a()\n"
    assert [*closed_branches(analyse(tmp_path / "main.py", text)).values()] == [where, "ROCm"]


def test_each_can_be_switched_off(tmp_path):
    code = "x = ⟦1⟧ if torch.version.cuda«always false on ROCm» else 2\n"
    assert "«" not in view(tmp_path, code, "inlay-hints = false")
    assert "⟦" in view(tmp_path, code, "inlay-hints = false")
    assert "⟦" not in view(tmp_path, code, "dim-branches = false")
