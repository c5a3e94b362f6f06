"""The names and attributes that a piece of code mentions, from its text alone."""

from typing import NamedTuple

from rocm_lsp.text.patterns import regex

_NAME = regex(r"(?<![\w.])[^\W\d]\w*")
_ATTRIBUTE = regex(r"\.(\w+)")
_OWN_ATTRIBUTE = regex(r"\.(?:(?<=\bself\.)|(?<=\bcls\.)|(?<=\)\.))(\w+)")
_FIELD = regex(r"\{([^{}]*)\}")
_QUOTED = regex(r"""getattr\([^()"']*["'](\w+)""")
CLASS_NAME = regex(r"_?[A-Z]\w*[a-z]\w*")
IMPLICIT = frozenset(
    [
        "__init__",
        "__post_init__",
        "__call__",
        "__enter__",
        "__bool__",
        "__getitem__",
        "__getattr__",
        "__contains__",
        *("__get__", "__lt__", "__le__", "__gt__", "__ge__"),
    ]
)


class Words(NamedTuple):
    names: dict[str, None]
    """In order."""
    attributes: frozenset[str]
    """With those that Python may call for it."""
    own_attributes: frozenset[str]
    """Those of `self`."""

    @property
    def all(self) -> frozenset[str]:
        return self.attributes.union(self.names)

    def has(self, word: str) -> bool:
        return word in self.names or word in self.attributes


def words_of(text: str, code: str) -> Words:
    """`code` is the text with its strings masked, which hides the code in f-strings."""
    if "{" in text and ('f"' in text or "f'" in text):
        code = " ".join([code, *_FIELD.findall(text)])
    quoted = _QUOTED.findall(text) if "getattr" in code else []
    own = frozenset([*_OWN_ATTRIBUTE.findall(code), *quoted])
    return Words(dict.fromkeys(_NAME.findall(code)), attributes_in(code) | own, own)


def attributes_in(code: str) -> frozenset[str]:
    return IMPLICIT.union(_ATTRIBUTE.findall(code))
