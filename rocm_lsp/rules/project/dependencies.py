"""Checks requirements files, `setup.cfg` and conda environments."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.project.codes import DEFAULT_TORCH
from rocm_lsp.rules.project.packages import CUDA_PACKAGE, check_install
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.requirements import has_cuda_build, has_rocm_build, torch_entry
from rocm_lsp.rules.shared.installs import Install, cuda_channel, read_install, system_build
from rocm_lsp.semantics.domain.vendors import is_guard
from rocm_lsp.syntax.readers.data import Data
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.ini import read_ini
from rocm_lsp.syntax.readers.requirements import read_requirements


def check_requirements(review: Review) -> None:
    install = read_install(Excerpt.at(review.text), review.platforms)
    install.is_only_for_amd = review.is_only_for_amd
    report_invalid(review, install)
    install.follow(install.includes, review.read, review.platforms)
    if "constraints" in "/".join(PurePosixPath(review.name.lower()).parts[-2:]):
        # A constraint installs nothing, but it does choose the build.
        install.requests = [each for each in install.requests if has_cuda_build(each.requirement)]
    check_install(review, install)
    if review.is_for_amd and not install.indexes and not install.is_open:
        bare = [each for each in install.of_torch if not each.included and not each.requirement.url]
        if bare and not any(
            has_rocm_build(r.requirement) or has_cuda_build(r.requirement) for r in bare
        ):
            note_default_index(review, bare[0].written)


def note_default_index(review: Review, written: Excerpt) -> None:
    message = (
        "The default index has only CUDA builds of PyTorch for Linux. "
        "On ROCm, install it first from a ROCm index, or name one here."
    )
    review.note(DEFAULT_TORCH, torch_entry(), written, Verdict.ADVICE, message)


def report_invalid(review: Review, install: Install) -> None:
    for written, reason in install.invalid[:3]:
        fault = Fault(f"it is not a valid requirement ({reason[:100]})", written.span)
        review.unread(fault, "This line")


def unguarded(groups: Data) -> Iterator[Data]:
    """The extras or groups that are not plainly meant for another vendor."""
    return (group for name, group in groups.table.items() if not is_guard(name, groups.table))


def check_setup_cfg(review: Review) -> None:
    config = read_ini(review.text)
    lists = [config["options"][key] for key in ("install_requires", "setup_requires")]
    install = Install()
    for group in (*lists, *unguarded(config["options.extras_require"])):
        for line in group.strings():
            if not line.text.startswith("file:"):
                install.require(line.partition(" #")[0].strip(), review.platforms)
    report_invalid(review, install)
    check_install(review, install)


def check_conda(review: Review, environment: Data) -> None:
    # No fix moves its torch, since conda's own packages would stay as they are.
    install = Install()
    for channel in environment["channels"].strings():
        if entry := cuda_channel(channel.text):
            review.note(CUDA_PACKAGE, entry, channel)
    for dependency in environment["dependencies"].items:
        if entry := system_build(dependency.text):
            review.note(CUDA_PACKAGE, entry, dependency.scalar, once=entry.message)
        for line in dependency["pip"].strings():
            for arguments in read_requirements(line):
                install.take(arguments, review.platforms)
    install.follow(install.includes, review.read, review.platforms)
    check_install(review, install)
