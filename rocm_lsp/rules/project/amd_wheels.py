"""What AMD's own builds of torch need besides themselves."""

from urllib.parse import unquote

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.project.codes import TRITON_SOURCE, UNFIT_INDEX
from rocm_lsp.rules.project.review import Review
from rocm_lsp.rules.requirements import torch_entry
from rocm_lsp.rules.shared.installs import Install, Role
from rocm_lsp.text.patterns import regex

_WITH_DEVICE_EXTRAS = regex(r"amd\.com/(?:rocm/)?whl-(?:next|multi-arch)\b")
_BY_ADDRESS = regex(r"/torch-[\d.]+\+rocm[\d.]+(?:lw\.)?git\w+-[^/]*linux[^/]*\.whl")


def check_amd_wheels(review: Review, install: Install) -> None:
    if install.is_open or install.skips_dependencies:
        return
    names = {*review.installed, *(request.name for request in install.requests)}
    for request in (each for each in install.of_torch if not each.included):
        requirement = request.requirement
        if _BY_ADDRESS.search(unquote(requirement.url or "")):
            is_served = any(each.is_rocm or each.role is Role.LINKS for each in install.indexes)
            if not is_served and not any("triton" in name for name in names):
                message = (
                    "This wheel requires a Triton build that lies only in its own folder, so the "
                    "install fails. Give that folder to `--find-links`."
                )
                review.note(TRITON_SOURCE, torch_entry(), request.written, Verdict.BREAKS, message)
        elif request.name == "torch" and not requirement.extras:
            has_kernels = any("-device-" in name or name == "rocm" for name in names)
            addresses = (index.address.text for index in install.indexes)
            if not has_kernels and any(map(_WITH_DEVICE_EXTRAS.search, addresses)):
                extra = f"device-{review.named_gpus[0].name}" if review.named_gpus else "device-all"
                message = (
                    "On AMD's index each GPU's kernels are a package of their own, so this torch "
                    f"has none. Ask for `torch[{extra}]`."
                )
                review.note(UNFIT_INDEX, torch_entry(), request.written, Verdict.BREAKS, message)
