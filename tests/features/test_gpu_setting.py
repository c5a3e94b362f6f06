"""The `gpus` setting takes a GPU as its owner would name it."""

import re
from pathlib import Path

import pytest

from rocm_lsp.features.config.options import Options
from rocm_lsp.features.config.settings import Settings
from rocm_lsp.knowledge.catalogue import catalogue


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("gfx1031", "gfx1031"),
        ("gfx942:sramecc+:xnack-", "gfx942"),
        ("gfx1250-strict", "gfx1250"),
        ("MI300", "gfx942"),
        ("MI25", "gfx900"),
        ("AMD Instinct MI300X VF", "gfx942"),
        ("AMD_Instinct_MI300X_OAM", "gfx942"),
        ("7900 XTX", "gfx1100"),
        ("rx7900xtx", "gfx1100"),
        ("W7900", "gfx1100"),
        ("AMD Radeon PRO W7800 48GB", "gfx1100"),
        ("R9700", "gfx1201"),
        ("RX 7600 XT", "gfx1102"),
        ("RX 7700", "gfx1101"),
        ("RX 7700S", "gfx1102"),
        ("AMD Radeon(TM) 780M Graphics", "gfx1103"),
        ("Ryzen AI Max+ PRO 395", "gfx1151"),
        ("strix-halo", "gfx1151"),
        ("Radeon Pro VII", "gfx906"),
    ],
)
def test_spellings(name, target):
    assert [gpu.name for gpu in Options.parse({"gpus": [name]}, "").values["gpus"]] == [target]


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("gfx1013", "RDNA1"),
        ("gfx940", "CDNA3"),
        ("MI308X", "CDNA3"),
        ("RX 6800M", "RDNA2"),
        ("RX 7600M XT", "RDNA3"),
        ("Radeon 760M", "RDNA3"),
        ("Radeon 880M", "RDNA3.5"),
        *((name, None) for name in ("gfx803", "gfx902", "gfx90", "gfx1170", "gfx1300", "RX 580")),
        *((name, None) for name in ("RTX 5090", "A100", "Ryzen 7 7800X3D", "Radeon", "", "(")),
    ],
)
def test_a_suggestion_is_of_the_same_family(name, family):
    [problem] = Options.parse({"gpus": [name]}, "").problems
    suggested = re.search("did you mean `(.*)`", problem)
    assert (suggested and catalogue().gpu(suggested[1]).family) == family


def test_the_defaults_have_every_kind_of_gpu_from_rdna2_on():
    def kind(gpu):
        return gpu.capability, gpu.warp_size, gpu.bf16, gpu.fp8, gpu.mx, gpu.tf32, gpu.clusters

    recent = [gpu for gpu in catalogue().gpus.values() if gpu.capability >= (10, 3)]
    assert {*map(kind, recent)} <= {*map(kind, Settings.default(Path()).gpus)}


def test_the_chosen_names_are_kept_in_the_catalogues_spelling():
    options = Options.parse({"gpus": ["mi300x", "gfx1100", "AMD Instinct MI300X"]}, "")
    assert options.over(Settings.default(Path())).gpu_names == ("MI300X", "gfx1100")
