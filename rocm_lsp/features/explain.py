"""Looks a rule or a catalogued name up, for `rocm-lsp explain`."""

from difflib import get_close_matches

from rocm_lsp.features.prose import describe, plain, source_links
from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind
from rocm_lsp.rules.registry import RULES

_NAMED = [kind for kind in Kind if kind is not Kind.MESSAGE]


def explain_error(entry: Entry) -> str:
    parts = [f"Likely cause: {entry.text}", f"Remedy: {entry.instead}", entry.detail]
    lines = filter(None, [*parts, source_links(entry.sources)])
    return "\n".join([f'"{entry.name}"', *(f"  {plain(line)}" for line in lines)])


def explain(name: str) -> str | None:
    for rule in RULES.values():
        if name.upper() == rule.code or name == rule.name:
            return plain(f"{rule.code} {rule.name} ({rule.verdict.value})\n\n{rule.explanation}")
    entries = (catalogue().get(kind, name.removesuffix("()")) for kind in _NAMED)
    texts = dict.fromkeys(plain(describe(entry)) for entry in entries if entry)
    return "\n\n".join(texts) or None


def nearest_names(name: str) -> list[str]:
    names = [*RULES, *(rule.name for rule in RULES.values())]
    names += [known for kind in _NAMED for known in catalogue().names(kind)]
    endings = [known for known in names if known.endswith(f".{name}")]
    return list(dict.fromkeys([*endings, *get_close_matches(name, names)]))[:3]
