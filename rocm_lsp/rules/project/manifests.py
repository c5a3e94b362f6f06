"""Checks the YAML that is our business: Compose files, Kubernetes resources and conda's."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from rocm_lsp.rules.project.commands import Installer, check_steps
from rocm_lsp.rules.project.containers import check_image, is_only_for_amd
from rocm_lsp.rules.project.dependencies import check_conda
from rocm_lsp.rules.project.environments import environment_of
from rocm_lsp.rules.project.gpu_requests import (
    Container,
    check_devices,
    check_resources,
    check_runtime,
    check_setting,
)
from rocm_lsp.rules.project.review import Review
from rocm_lsp.semantics.domain.vendors import Vendor, is_guard, vendor_of
from rocm_lsp.semantics.shell.records import Place, Setting, Text
from rocm_lsp.semantics.shell.runner import Runner
from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import TEMPLATE, Fault
from rocm_lsp.text.patterns import regex

_OURS = regex(r"""(?<![^\r\n])["']?(?:services|apiVersion|dependencies)["']?[ \t]*:""")
_ESCAPED_DOLLAR = regex(r"\$(?=\$)")
_ALIAS = regex(r"[-:,[][ \t]*\*\w")
_COMMAND = Place(final=True)


def is_manifest(text: str) -> bool:
    return bool(_OURS.search(text)) or "nvidia.com/" in text or "amd.com/" in text


def check_manifest(review: Review) -> None:
    """For text that `is_manifest`."""
    from rocm_lsp.syntax.readers.yaml import read_yaml

    try:
        documents = read_yaml(review.text).items
    except Fault:
        if TEMPLATE.search(review.text) or not _OURS.search(review.text):
            return
        raise
    names = [document["metadata"]["name"].text for document in documents]
    is_conda_name = re.search("env|conda", PurePosixPath(review.name).name.lower())
    for document, name in zip(documents, names, strict=True):
        if "services" in document and "apiVersion" not in document:
            _check_compose(review, document["services"])
        elif "dependencies" in document and "apiVersion" not in document:
            if "channels" in document or "name" in document or is_conda_name:
                check_conda(review, document)
        elif "suite" in document:
            continue  # What a chart's unit test expects.
        elif not (is_guard(name, names) and _has_amd(names)):
            _check_kubernetes(review, document)


def _has_amd(names: list[str]) -> bool:
    return any(Vendor.AMD in vendor_of(name) for name in names)


def _check_compose(review: Review, services: Data) -> None:
    labels = {
        service: " ".join([name, *(each.text for each in service["profiles"].strings())])
        for name, service in services.table.items()
    }
    # Through an anchor, an edit could reach a service for NVIDIA.
    shares = _ALIAS.search(review.uncommented) is not None or "extends:" in review.uncommented
    for service, label in labels.items():
        if not is_guard(label, labels.values()):
            _check_service(review, service, shares and not review.is_only_for_amd)


def _check_service(review: Review, service: Data, is_shared: bool) -> None:
    runner = Runner(review.text)
    image = runner.expand(service["image"].scalar)
    bases = [runner.expand(value) for _, value in _pairs(service["build"]["args"])]
    images = [image, *(each for each in bases if "/" in each.text)]
    cuda_images = [each for each in images if check_image(review, each)]
    recipe = [service["build"][key].scalar for key in ("dockerfile", "target")]
    is_for_amd = any(is_only_for_amd(review, each) for each in (*images, *recipe))
    reserved = service["deploy"]["resources"]["reservations"]["devices"].items
    requests = [*reserved, *service["gpus"].items]
    environment = service["environment"]
    container = Container(
        is_rocm=Vendor.AMD in vendor_of(image.text),
        is_only_for_amd=not (is_shared or cuda_images) and is_for_amd,
        variables=[
            *_pairs(environment),
            *((e, None) for e in environment.strings() if "=" not in e.text),
        ],
        has_other_way=bool(requests or service.table.keys() & {"gpus", "privileged", "extends"}),
        mounts=[data.text for data in service["volumes"].walk(skip=lambda _: False)],
        has_unseen_variables="env_file" in service,
        runtime=runner.expand(service["runtime"].scalar) if "runtime" in service else None,
        devices=[
            runner.expand(each["source"].scalar if each.table else each.scalar)
            for each in service["devices"].items
        ],
    )
    check_runtime(review, container)
    check_devices(review, container)
    for request in requests:
        check_setting(review, runner.expand(request["driver"].scalar), "driver", container)
        check_devices(review, replace(container, devices=request["device_ids"].strings()))
    for name, value in _pairs(service["environment"]):
        runner.set(name, value)
    commands = [service["entrypoint"], service["command"]]
    if all(each.items or not each.text for each in commands) or commands[0].items:
        runner.command([_unescaped(w) for each in commands for w in each.strings()], _COMMAND)
    else:
        runner.script(
            _unescaped((commands[0] if commands[0].text else commands[1]).scalar), _COMMAND
        )
    test = [_unescaped(word) for word in service["healthcheck"]["test"].strings()]
    if test and test[0].text == "CMD":
        runner.command(test[1:], _COMMAND)
    elif test:
        runner.script(test[-1], _COMMAND)
    installer = _installer(image, cuda_images, container.is_only_for_amd)
    check_steps(review, runner, installer, (name.text for name, _ in container.variables))


def _unescaped(word: Excerpt) -> Excerpt:
    return word.without(_ESCAPED_DOLLAR)


def _installer(image: Excerpt, cuda_images: list[Excerpt], only_for_amd: bool) -> Installer:
    installer = Installer(environment_of(image.text), sees_project=False)
    installer.cuda_image, installer.is_only_for_amd = next(iter(cuda_images), None), only_for_amd
    return installer


def _pairs(variables: Data) -> Iterator[tuple[Excerpt, Excerpt]]:
    """Compose takes a table or a list of `NAME=value`."""
    yield from ((variables.keys[name], value.scalar) for name, value in variables.table.items())
    pairs = (each.scalar.partition("=") for each in variables.items)
    yield from ((name, value) for name, value in pairs if value)


def _check_kubernetes(review: Review, document: Data) -> None:
    """Pods sit at any depth, in custom resources and in a chart's values too."""
    parts = list(document.walk(skip=lambda key: vendor_of(key).is_foreign))
    containers = [c for d in parts for c in (*d["containers"].items, *d["initContainers"].items)]
    images = {each["resources"]: each["image"].scalar for each in containers}
    # A selector, a toleration or a runtime class would still tie the pod to NVIDIA's nodes.
    is_tied = any(
        "nvidia" in text for data in parts for text in (data.text, *data["nodeSelector"].table)
    )
    for data in parts:
        asked = [
            t.keys[k]
            for t in (data["limits"], data["requests"])
            for k, v in t.table.items()
            if v.text not in ("", "0", "null")
        ]
        if asked:
            can_fix = not is_tied and is_only_for_amd(review, images.get(data))
            check_resources(review, asked, can_fix=can_fix)
        for label in data["nodeSelector"].keys.values():
            check_setting(review, label)
        check_setting(review, data["runtimeClassName"].scalar, "runtimeClassName")
    for container in containers:
        _check_container(review, container)


def _check_container(review: Review, container: Data) -> None:
    runner, image = Runner(review.text), container["image"].scalar
    cuda_images = [image] if check_image(review, image) else []
    for variable in container["env"].items:
        if "value" in variable:
            runner.steps.append(Setting(variable["name"].scalar, Text((variable["value"].scalar,))))
    if container["command"].items:
        runner.command([*container["command"].strings(), *container["args"].strings()], _COMMAND)
    installer = _installer(image, cuda_images, is_only_for_amd(review, image))
    check_steps(review, runner, installer, (each["name"].text for each in container["env"].items))
