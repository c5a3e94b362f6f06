"""What a machine or an image has of PyTorch and ROCm."""

from msgspec import Struct
from msgspec.structs import replace

from rocm_lsp.knowledge.entries import Release
from rocm_lsp.rules.project.releases import rocm_version
from rocm_lsp.rules.requirements import TORCH_FAMILY
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.text.patterns import regex

_WITHOUT_TORCH = regex(r"rocm/(?:dev-|rocm-terminal|tensorflow|jax)")
_TORCH_IN_TAG = regex(r"pytorch[_-](?:release[_-])?((\d)\.(\d{1,2})(\.\d)?)")
_ROCM_IN_TAG = regex(r"(?:rocm[_-]?|rocm/(?:dev-[\w.-]+|rocm-terminal):)(\d{1,2}\.\d{1,2})")


class Environment(Struct, frozen=True):
    installed: frozenset[str] = frozenset()
    """Of PyTorch's packages."""
    release: Release | None = None
    version: str = ""
    """torch's, in full."""
    rocm: tuple[int, ...] = ()
    """The image's own ROCm, as major and minor."""
    index: str = ""
    """The ROCm version of the index of PyTorch's that torch came from."""


WITH_TORCH = Environment(frozenset(TORCH_FAMILY))


def environment_of(image: str) -> Environment | None:
    if Vendor.AMD not in vendor_of(image):
        return None
    environment = Environment() if _WITHOUT_TORCH.search(image) else WITH_TORCH
    if rocm := _ROCM_IN_TAG.search(image):
        environment = replace(environment, rocm=rocm_version(rocm[1]))
    if environment.installed and (tag := _TORCH_IN_TAG.search(image)):
        release = int(tag[2]), int(tag[3])
        environment = replace(environment, release=release, version=tag[1] if tag[4] else "")
    return environment
