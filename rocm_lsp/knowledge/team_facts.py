"""A team's own entries, from its settings. They hold for that project alone, and are only data."""

from datetime import date
from functools import cached_property

from msgspec import Struct

from rocm_lsp.knowledge.entries import Entry, Kind, Values, Verdict
from rocm_lsp.text.patterns import regex

LONGEST_MESSAGE = 200
_NAME = regex(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
# An entry's prose is put into Markdown as it is.
_MARKUP = regex(r"[\[\]<>*&\\]|://|www\.")
_KEYS = {Kind.MODULE: {"verdict", "text", "instead"}, Kind.API: {"value"}}
_VERDICTS = (Verdict.BREAKS.value, Verdict.ADVICE.value)


class TeamFacts(Struct, frozen=True, dict=True):
    entries: tuple[Entry, ...] = ()

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Code that meets one of them has one of these."""
        return tuple(each.name.rpartition(".")[2] for each in self.entries)

    def module(self, name: str) -> Entry | None:
        own = (each for each in self.entries if each.kind is Kind.MODULE)
        return next((each for each in own if f"{name}.".startswith(f"{each.name}.")), None)

    def function(self, name: str) -> Entry | None:
        """The name may start with folders above the package."""
        own = (each for each in self.entries if each.kind is Kind.API)
        return next((each for each in own if f".{name}".endswith(f".{each.name}")), None)


NO_FACTS = TeamFacts()


def read_facts(tables: object) -> TeamFacts:
    """Raises `ValueError` with a message for the user."""
    entries = []
    for kind, named in _table(tables, {kind.value for kind in _KEYS}).items():
        for name, table in _table(named).items():
            if not _NAME.fullmatch(name):
                raise ValueError(f"{name!r} is no dotted Python name")
            read = _module if kind == Kind.MODULE else _function
            entries.append(read(name, _table(table, _KEYS[Kind(kind)])))
    return TeamFacts(tuple(entries))


def _table(value: object, keys: set[str] | None = None) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"expected a table, found {value!r}")
    if keys is not None and (others := value.keys() - keys):
        raise ValueError(f"unknown key {min(others)!r}; expected {', '.join(sorted(keys))}")
    return value


def _module(name: str, table: dict[str, object]) -> Entry:
    if table.get("verdict") not in _VERDICTS:
        raise ValueError(f"the `verdict` of {name} must be {' or '.join(_VERDICTS)}")
    text, instead = (_sentence(name, key, table.get(key)) for key in ("text", "instead"))
    entry = Entry(Kind.MODULE, name, Verdict(table["verdict"]), text, (), date.min, instead)
    if len(entry.message) > LONGEST_MESSAGE:
        raise ValueError(f"{name} may have {LONGEST_MESSAGE} characters of `text` and `instead`")
    return entry


def _sentence(name: str, key: str, text: object) -> str:
    if not (isinstance(text, str) and text.endswith(".") and text.isprintable()):
        raise ValueError(f"the `{key}` of {name} must be a sentence on one line")
    if _MARKUP.search(text) or text.count("`") % 2:
        raise ValueError(f"the `{key}` of {name} may have code spans, but no other markup or link")
    return text


def _function(name: str, table: dict[str, object]) -> Entry:
    answers = _table(table.get("value"), {"amd", "nvidia"})
    if len(answers) != 2 or any(each not in ("True", "False") for each in answers.values()):
        raise ValueError(f'the `value` of {name} needs `amd` and `nvidia`, as "True" or "False"')
    value = Values(str(answers["amd"]), str(answers["nvidia"]))
    return Entry(Kind.API, name, Verdict.WORKS, "", (), date.min, value=value)
