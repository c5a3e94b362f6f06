"""Every rule. Importing a family's module registers its rules."""

from importlib import import_module
from pkgutil import iter_modules

from rocm_lsp.rules import families
from rocm_lsp.rules.definition import CHECKS, RULES
from rocm_lsp.rules.families.unchecked import LIMIT, SYNTAX_ERROR, UNREADABLE

__all__ = ["CHECKS", "LIMIT", "RULES", "SYNTAX_ERROR", "UNREADABLE"]

for family in iter_modules(families.__path__):
    import_module(f"{families.__name__}.{family.name}")
import_module("rocm_lsp.rules.project.codes")


import_module("rocm_lsp.rules.native.codes")
