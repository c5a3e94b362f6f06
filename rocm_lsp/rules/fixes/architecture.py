"""Cuts the feature suffixes off `gcnArchName`."""

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.model import Fix
from rocm_lsp.semantics.values import Site
from rocm_lsp.text.edits import Edit


def cut_features(context: Context, site: Site) -> list[Fix]:
    if not context.is_here(site) or context.mentions("xnack|sramecc"):
        return []
    editor = Editor(context)
    edit = Edit.insert(editor.span(site.node).end, f".split({editor.string(':', site.node)})[0]")
    return [Fix("Cut the feature suffixes off", (edit,))]
