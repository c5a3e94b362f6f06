"""The catalogue is well formed, and agrees with the installed torch in both directions."""

import ast
import re
from collections.abc import Callable, Iterable
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from urllib.parse import urlsplit

import pytest
import torch
from msgspec.structs import astuple
from packaging.utils import canonicalize_name
from packaging.version import Version

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Gpu, Kind, Verdict

CATALOGUE = catalogue()
TORCH_RELEASE = Version(torch.__version__).release[:2]
VALUE_FIELDS = set(Gpu.__struct_fields__) | {
    "major",
    "minor",
    "hip_version",
    "torch_version",
    "has_distributed",
    "has_nccl",
    "has_gds",
}


def offenders(is_wrong: Callable[[Entry], object]) -> list[str]:
    return [f"{entry.kind.value} {entry.name}" for entry in CATALOGUE.entries if is_wrong(entry)]


def exists(name: str) -> bool:
    try:
        resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def public_names(module: ModuleType) -> set[str]:
    """What the module exports or defines, less what it only imports for its own use."""
    # torch.backends.cudnn is a proxy: its flags are on its class, the rest on the module `m`.
    proxied = getattr(module, "m", None)
    members = {**vars(type(module)), **vars(proxied)} if proxied else vars(module)
    names = set(getattr(module, "__all__", ()))
    for name, value in members.items():
        if isinstance(value, ModuleType):
            is_own = value.__name__.startswith(f"{module.__name__}.")
        elif callable(value):
            is_own = value.__module__ == "torch" or value.__module__.startswith(module.__name__)
        else:
            is_own = name not in ("TYPE_CHECKING", "Device")  # Imported for annotations.
        if is_own and not name.startswith("_"):
            names.add(name)
    return names


def torch_names() -> Iterable[tuple[str, Entry]]:
    for name, entry in CATALOGUE.names(Kind.API).items():
        if name.startswith("torch.") and (entry.since or TORCH_RELEASE) <= TORCH_RELEASE:
            yield name, entry


@pytest.mark.parametrize(
    "module", ["torch.cuda", "torch.backends.cuda", "torch.backends.cudnn", "torch.version"]
)
def test_every_public_name_has_an_entry(module: str) -> None:
    names = {module, *(f"{module}.{name}" for name in public_names(import_module(module)))}
    assert sorted(name for name in names if not CATALOGUE.get(Kind.API, name)) == []


def test_torch_entries_exist_unless_they_say_otherwise() -> None:
    wrong = [
        name
        for name, entry in torch_names()
        if exists(name.partition("()")[0]) == (entry.fails_on == "all")
    ]
    assert wrong == []


def test_stream_and_event_methods_exist() -> None:
    # `cuda_stream` is defined in C++, by GPU builds only.
    methods = [
        name.replace("()", "")
        for name, _ in torch_names()
        if re.search(r"(Stream|Event)\(\)\.(?!cuda_stream)", name)
    ]
    assert methods
    assert [name for name in methods if not exists(name)] == []


@pytest.mark.skipif(bool(torch.version.cuda or torch.version.hip), reason="needs a CPU build")
def test_cpu_values_are_what_a_cpu_build_gives() -> None:
    for name, entry in torch_names():
        if entry.value and entry.value.cpu and not entry.value.cpu.startswith(("$", "~")):
            actual = resolve_name(name)
            actual = actual() if callable(actual) else actual
            assert actual == ast.literal_eval(entry.value.cpu), name


@pytest.mark.parametrize(
    "name", ["torch.cuda.get_gencode_flags", "torch.utils.cpp_extension._get_cuda_arch_flags"]
)
def test_nvcc_flag_helpers_raise_on_gfx_targets(name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("TORCH_CUDA_ARCH_LIST", raising=False)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["gfx90a", "gfx942"])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: (9, 4))
    with pytest.raises(resolve_name(f"builtins.{CATALOGUE.names(Kind.API)[name].raises}")):
        resolve_name(name)()


def test_values_are_literals_or_known_fields() -> None:
    for entry in CATALOGUE.entries:
        for value in filter(None, astuple(entry.value) if entry.value else ()):
            if value.startswith("$"):
                assert value[1:] in VALUE_FIELDS, entry.name
            else:
                ast.literal_eval(value.removeprefix("~"))


def test_everything_cites_a_page_that_is_not_a_package_index() -> None:
    for item in (*CATALOGUE.entries, *CATALOGUE.gpus.values()):
        assert item.sources, item.name
        for url in map(urlsplit, item.sources):
            assert url.scheme == "https", item.name
            assert "pypi" not in url.netloc, item.name


def test_messages_are_two_short_sentences_at_most() -> None:
    def is_one_sentence(text: str) -> bool:
        return text.endswith(".") and ". " not in text

    assert not offenders(lambda entry: not is_one_sentence(entry.text))
    assert not offenders(lambda entry: entry.instead and not is_one_sentence(entry.instead))
    assert not offenders(lambda entry: len(entry.message) > 200)


def test_code_spans_are_closed() -> None:
    assert not offenders(
        lambda entry: any(text.count("`") % 2 for text in (entry.text, entry.instead, entry.detail))
    )


def test_problems_say_what_to_do() -> None:
    assert not offenders(
        lambda entry: (entry.verdict.is_problem or entry.rule) and not entry.instead
    )


def test_nothing_recommends_rocm_smi() -> None:
    assert not offenders(lambda entry: "rocm-smi" in f"{entry.instead} {entry.replacement}")


def test_rules_match_verdicts() -> None:
    verdicts = {
        "no-such-name": Verdict.BREAKS,
        "unavailable-api": Verdict.BREAKS,
        "changed-meaning": Verdict.DIFFERS,
        "ignored-api": Verdict.ADVICE,
        "ignored-variable": Verdict.ADVICE,
    }
    assert not offenders(lambda entry: entry.rule and verdicts.get(entry.rule) != entry.verdict)
    assert not offenders(lambda entry: entry.rule == "unavailable-api" and not entry.raises)
    assert not offenders(lambda entry: entry.fails_on not in ("amd", "wsl", "windows", "all"))


def test_deprecations_have_a_release_and_a_replacement() -> None:
    assert not offenders(
        lambda entry: (
            (entry.verdict is Verdict.DEPRECATED) != bool(entry.deprecated and entry.replacement)
        )
    )


def test_replacements_are_entries_that_work() -> None:
    for entry in CATALOGUE.entries:
        if entry.replacement and entry.kind not in (Kind.LIBRARY, Kind.ERROR_TEXT):
            replacement = CATALOGUE.get(entry.kind, entry.replacement)
            # Plain torch functions have no entry, because they would get a pointless hover.
            is_plain = not replacement and hasattr(torch, entry.replacement.removeprefix("torch."))
            assert is_plain or replacement.verdict is Verdict.WORKS, entry.name


def test_modules_have_titles() -> None:
    assert not offenders(lambda entry: entry.kind is Kind.MODULE and not entry.title)


def test_distribution_names_are_normalised() -> None:
    assert [n for n in CATALOGUE.names(Kind.DISTRIBUTION) if n != canonicalize_name(n)] == []


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("cupy-cuda12x", Verdict.BREAKS),
        ("cupy-rocm-7-0", None),
        ("jax[cuda12]", Verdict.BREAKS),
        ("jax[rocm7]", None),
        ("nvidia-cudnn-cu13", Verdict.BREAKS),
        ("nvidia-ml-py", Verdict.ADVICE),
        ("tensorflow[and-cuda]", Verdict.BREAKS),
        ("tensorflow-rocm", None),
        ("tensorrt-cu12-libs", Verdict.BREAKS),
        ("triton-rocm", None),
    ],
)
def test_distribution_patterns_catch_only_cuda_builds(name: str, verdict: Verdict | None) -> None:
    entry = CATALOGUE.get(Kind.DISTRIBUTION, name)
    assert (entry.verdict if entry else None) is verdict


@pytest.mark.parametrize("gpu", CATALOGUE.gpus.values(), ids=lambda gpu: gpu.name)
def test_gpu_agrees_with_its_gfx_name(gpu: Gpu) -> None:
    major, minor = gpu.capability
    assert gpu.name[:-1] == f"gfx{major}{minor}"
    assert gpu.arch_name.partition(":")[0] == gpu.name
    assert gpu.warp_size == (64 if major == 9 else 32)
    assert gpu.fp8 in ("ocp", "fnuz", "none")
    assert all(CATALOGUE.gpu(product) is gpu for product in gpu.products)
