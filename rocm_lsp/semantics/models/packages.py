"""`importlib` and `packaging`: what is installed, and in which version."""

from __future__ import annotations

from rocm_lsp.semantics.domain.versions import loose_version, strict_version
from rocm_lsp.semantics.models.registry import pure, register
from rocm_lsp.semantics.python import imports
from rocm_lsp.syntax.exits import IMPORT_OR_SKIP

register(
    pure(strict_version),
    "packaging.version.parse",
    "packaging.version.Version",
    "pkg_resources.parse_version",
    "pkg_resources.packaging.version.parse",
)
register(
    pure(loose_version),
    "distutils.version.LooseVersion",
    "looseversion.LooseVersion",
    "torch.torch_version.TorchVersion",
)
register(
    imports.find_spec, "importlib.util.find_spec", "importlib.find_loader", "pkgutil.find_loader"
)
register(imports.import_module, "importlib.import_module", "__import__", IMPORT_OR_SKIP)
register(
    imports.metadata,
    "importlib.metadata.version",
    "importlib.metadata.metadata",
    "importlib.metadata.distribution",
    "importlib_metadata.version",
    "importlib_metadata.metadata",
)
