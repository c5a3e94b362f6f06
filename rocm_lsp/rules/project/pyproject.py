"""Checks the dependencies in `pyproject.toml`, and the indexes that uv, Poetry and PDM use."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from packaging.markers import InvalidMarker, Marker
from packaging.utils import canonicalize_name

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Kind, Verdict
from rocm_lsp.rules.project.codes import DEFAULT_TORCH, ISOLATED_BUILD, TRITON_SOURCE
from rocm_lsp.rules.project.dependencies import report_invalid, unguarded
from rocm_lsp.rules.project.packages import check_install
from rocm_lsp.rules.project.releases import rocm_version
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.requirements import (
    TORCH_FAMILY,
    applies,
    has_cuda_build,
    has_rocm_build,
    torch_entry,
)
from rocm_lsp.rules.shared.installs import Index, Install, Role
from rocm_lsp.semantics.domain.vendors import Vendor, is_guard, vendor_of
from rocm_lsp.syntax.import_lines import import_lines
from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.toml import read_toml

_FIRST_TRITON_ROCM = (7, 0)
_FIRST_WITH_SDK = (7, 14)
"""From this index on, torch requires ROCm as packages, as AMD's builds do."""
_UV_INDEXES = {
    "index-url": Role.MAIN,
    "torch-backend": Role.MAIN,
    "extra-index-url": Role.EXTRA,
    "find-links": Role.LINKS,
}


class _Source(Struct, frozen=True):
    """Where one package is told to come from."""

    package: Excerpt
    index: str
    is_active: bool


def check_pyproject(review: Review) -> None:
    document = read_toml(review.text)
    uv, poetry = document["tool"]["uv"], document["tool"]["poetry"]
    install = Install(by_pip=False)
    for requirement in uv["override-dependencies"].strings():
        install.require(requirement, review.platforms)
    # An override installs nothing, but it does choose the build.
    install.requests = [
        e for e in install.requests if e.name in TORCH_FAMILY or has_cuda_build(e.requirement)
    ]
    for requirement in (each for group in _lists(document) for each in group.strings()):
        if not requirement.text.startswith("-"):
            install.require(requirement, review.platforms)
    report_invalid(review, install)
    sources = [*_uv_sources(review, document, install), *_poetry_sources(review, poetry, install)]
    for table in (uv, uv["pip"]):
        for key, role in _UV_INDEXES.items():
            install.indexes += (Index(address, role) for address in table[key].strings())
    used = {source.index for source in sources if source.is_active}
    of_torch = {s.index for s in sources if s.package.text.lower() == "torch"}
    declared = [
        *uv["index"].items,
        *poetry["source"].items,
        *document["tool"]["pdm"]["source"].items,
    ]
    explicit_rocm = {}
    for table in declared:
        name, index = table["name"].text, Index(table["url"].scalar, Role.MAIN)
        is_explicit = table["explicit"].text == "true" or table["priority"].text in (
            "explicit",
            "supplemental",
        )
        if name in used or not (is_explicit or of_torch):
            install.indexes.append(index)
        if is_explicit and index.is_rocm:
            explicit_rocm[name] = index
    check_install(review, install)
    _check_isolation(review, document)
    if explicit_rocm and not any(
        i.is_rocm and i not in explicit_rocm.values() for i in install.indexes
    ):
        _check_sources(review, install, sources, explicit_rocm, is_uv="index" in uv)


def _check_isolation(review: Review, document: Data) -> None:
    build, uv = Install(), document["tool"]["uv"]
    for requirement in document["build-system"]["requires"].strings():
        build.require(requirement, review.platforms)
    if any(key.startswith(("no-build-isolation", "extra-build-dep")) for key in uv.table):
        return
    for request in (each for each in build.of_torch if each.name == "torch"):
        lines = import_lines(review.read("setup.py") or "")
        names = {name for line in lines for name in (*dict(line.names), line.module)}
        is_cpu_only = "CppExtension" in names and "CUDAExtension" not in names
        builds = {"CUDAExtension", "cpp_extension", "torch.utils.cpp_extension"} & names
        if builds and not is_cpu_only and not has_rocm_build(request.requirement):
            message = (
                "An isolated build fetches this torch from the default index, so the extension is "
                "built for CUDA or not at all. On ROCm, install with `--no-build-isolation`."
            )
            entry = catalogue().names(Kind.API)["torch.utils.cpp_extension.CUDAExtension"]
            review.note(ISOLATED_BUILD, entry, request.written, Verdict.DIFFERS, message)


def _lists(document: Data) -> Iterator[Data]:
    project, tool = document["project"], document["tool"]
    yield from (project["dependencies"], document["build-system"]["requires"])
    yield tool["uv"]["dev-dependencies"]
    for groups in (project["optional-dependencies"], document["dependency-groups"]):
        yield from unguarded(groups)
    yield from unguarded(tool["pdm"]["dev-dependencies"])
    for environment in unguarded(tool["hatch"]["envs"]):
        yield from (environment["dependencies"], environment["extra-dependencies"])


def _is_active(review: Review, marker: str, groups: list[str], siblings: list[str]) -> bool:
    try:
        parsed = Marker(marker) if marker and marker.count("(") < 50 else None
    except InvalidMarker:
        return False
    is_guarded = bool(groups) and all(is_guard(group, siblings) for group in groups)
    return not is_guarded and applies(parsed, review.platforms)


def _uv_sources(review: Review, document: Data, install: Install) -> Iterator[_Source]:
    table = document["tool"]["uv"]["sources"]
    siblings = [
        *document["project"]["optional-dependencies"].table,
        *document["dependency-groups"].table,
    ]
    for name, choices in table.table.items():
        for choice in choices.each():
            groups = [choice[key].text for key in ("extra", "group") if key in choice]
            is_active = _is_active(review, choice["marker"].text, groups, siblings)
            # An extra that lists the indexes of several vendors is the user's choice.
            if groups and is_guard(choice["index"].text) and _offers_amd(choices):
                is_active = False
            yield _Source(table.keys[name], choice["index"].text, is_active)
            address = choice["url"].scalar if "url" in choice else choice["git"].scalar
            if is_active and address.text:
                install.requests = [
                    r for r in install.requests if r.name != canonicalize_name(name)
                ]
                install.require(address, review.platforms, f"{name} @ {address.text}")


def _offers_amd(choices: Data) -> bool:
    return any(Vendor.AMD in vendor_of(each["index"].text) for each in choices.each())


def _poetry_sources(review: Review, poetry: Data, install: Install) -> Iterator[_Source]:
    groups = (group["dependencies"] for group in unguarded(poetry["group"]))
    extras = poetry["extras"].table
    listed = {
        extra: {canonicalize_name(s.text) for s in names.strings()}
        for extra, names in extras.items()
    }
    for table in (poetry["dependencies"], poetry["dev-dependencies"], *groups):
        for name, choices in table.table.items():
            for choice in choices.each():
                is_optional = choice["optional"].text == "true"
                within = [
                    e
                    for e, names in listed.items()
                    if is_optional and canonicalize_name(name) in names
                ]
                platform = choice["platform"].text
                marker = choice["markers"].text or (platform and f"sys_platform == {platform!r}")
                is_active = _is_active(review, marker, within, [*extras])
                if "source" in choice:
                    yield _Source(table.keys[name], choice["source"].text, is_active)
                if is_active:
                    _require_for_poetry(review, install, table.keys[name], choice)


def _require_for_poetry(review: Review, install: Install, name: Excerpt, choice: Data) -> None:
    version = choice["version"].scalar if choice.table else choice.scalar
    address = choice["url"].scalar if "url" in choice else choice["git"].scalar
    text = f"{name.text}[{','.join(each.text for each in choice['extras'].strings())}]"
    if address.text:
        install.require(address, review.platforms, f"{text} @ {address.text}")
    elif "+" in version.text:
        install.require(version, review.platforms, f"{text}=={version.text.lstrip('=^~ ')}")
    elif version.text[:1].isdigit():
        install.require(name, review.platforms, f"{text}=={version.text}")
    else:
        install.require(name, review.platforms, text)


def _check_sources(
    review: Review, install: Install, sources: list[_Source], rocm: dict[str, Index], is_uv: bool
) -> None:
    """An explicit index serves only the packages that name it."""
    named = {canonicalize_name(source.package.text) for source in sources}
    for request in install.of_torch:
        if (
            request.name not in named
            and not request.requirement.url
            and not has_rocm_build(request.requirement)
        ):
            message = (
                f"The ROCm index serves only packages that name it, so `{request.name}` "
                "comes from the default index, as a CUDA build. Make that index its source."
            )
            review.note(
                DEFAULT_TORCH,
                torch_entry(),
                request.written,
                Verdict.BREAKS,
                message,
                once=request.name,
            )
    of_torch = [source for source in sources if source.package.text == "torch"]
    for source in of_torch:
        if is_uv and source.index in rocm and source.is_active:
            if message := _unserved(rocm[source.index], named, is_shared=len(of_torch) > 1):
                review.note(TRITON_SOURCE, torch_entry(), source.package, Verdict.ADVICE, message)


def _unserved(index: Index, named: Collection[str], is_shared: bool) -> str:
    """What torch requires from an explicit index but has no source, and the remedy."""
    has_triton = any("triton" in name for name in named)
    version = rocm_version(index.rocm)
    is_amds = "amd.com/" in index.address.text and "/whl" in index.address.text
    triton = "`triton-rocm`, or the older `pytorch-triton-rocm`,"
    if is_amds:
        triton = "`triton`"
    elif version:
        triton = "`triton-rocm`" if version >= _FIRST_TRITON_ROCM else "`pytorch-triton-rocm`"
    if is_amds or version >= _FIRST_WITH_SDK:
        # Without `explicit`, another vendor's machines would take AMD's packages too.
        remedy = (
            "Give each of them the same source and extra." if is_shared else "Remove `explicit`."
        )
        message = (
            f"This torch requires {triton}, `rocm` and ROCm's library and device packages, "
            f"which an explicit index will not serve. {remedy}"
        )
        return "" if has_triton and "rocm" in named else message
    message = (
        "ROCm builds of torch require their own Triton, which this explicit index "
        f"will not serve. Add {triton} with the same source."
    )
    return "" if has_triton else message
