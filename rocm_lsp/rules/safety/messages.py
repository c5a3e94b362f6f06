"""Finds who matches the text of a message, so that rewording it would be noticed."""

from collections.abc import Iterable, Iterator

from rocm_lsp.rules.context import Context
from rocm_lsp.rules.safety.places import TOO_LARGE, place
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.index.search import IndexedFile
from rocm_lsp.semantics.index.usages import Phrase, Purpose
from rocm_lsp.text.patterns import regex

_ANYTHING = "*"
_TOO_COMMON = ("is", "was")
_SPACING = regex(r"\\[sbnt][+*?]?|\\\W|\(\?[a-zA-Z]+\)")
_TOKEN = regex(
    rf"(?P<any>{HOLE}|%[sdr]|\{{[^{{}}]*\}}|\\\w|\[[^\]]*\]|\.[*+?.]+|[*+?|]"
    r"|\b(?:ignore|error|always|default|once):|:[\w.]*Warning)|(?P<word>\w+)"
)

Words = list[str]


def matched(context: Context, text: str, changed: Iterable[str], own_rows: range) -> str:
    """Why the message has to keep these words. `text` has a `HOLE` for each value in it."""
    index, message = context.module.project.index, _words(text)
    for word in dict.fromkeys(each.lower() for each in changed if each not in _TOO_COMMON):
        places = [at for at, each in enumerate(message) if each == word]
        near = {
            message[at + side] for at in places for side in (-1, 1) if 0 <= at + side < len(message)
        }
        for phrase, pattern, at in _patterns(context, word, near):
            if phrase.path == context.module.path and phrase.row in own_rows:
                continue
            if any(_fits(phrase, pattern, at, message, own) for own in places):
                return f"{place(context, phrase)} may match this text"
    return "" if index.is_whole else TOO_LARGE


def _patterns(context: Context, word: str, near: set[str]) -> Iterator[tuple[Phrase, Words, int]]:
    """Each place of the word in a string that is sought, or that may be and has a neighbour."""

    def by_neighbour() -> dict[str, list[tuple[Phrase, Words, int]]]:
        found: dict[str, list[tuple[Phrase, Words, int]]] = {}
        index = context.module.project.index
        spellings = (word, word.upper(), word.capitalize())
        for form in spellings:
            for phrase, pattern, at in index.search([form], _places_of, form):
                keys = {*pattern[max(at - 1, 0) : at], *pattern[at + 1 : at + 2]}
                for key in [""] if phrase.purpose is Purpose.SOUGHT else keys:
                    found.setdefault(key, []).append((phrase, pattern, at))
        return found

    found = context.shared(("patterns", word), by_neighbour)
    parts = {
        part for each in near for end in range(len(each)) for part in (each[end:], each[: end + 1])
    }
    for key in ["", *sorted(parts)]:
        yield from found.get(key, ())


def _places_of(file: IndexedFile, word: str) -> Iterator[tuple[Phrase, Words, int]]:
    for phrase in file.phrases(word):
        pattern = _words(phrase.text)
        may_be_sought = phrase.purpose is Purpose.UNKNOWN and " " in _SPACING.sub(
            " ", phrase.text.replace("\\.", "")
        )
        if phrase.purpose is Purpose.SOUGHT or may_be_sought:
            yield from ((phrase, pattern, at) for at, w in enumerate(pattern) if w == word.lower())


def _words(text: str) -> Words:
    """Whatever stands for any text, in a pattern or a template, is `_ANYTHING`."""
    tokens = _TOKEN.finditer(_SPACING.sub(" ", text))
    return [_ANYTHING if token["any"] else token["word"].lower() for token in tokens]


def _fits(phrase: Phrase, pattern: Words, at: int, message: Words, own: int) -> bool:
    """Whether the two agree outwards from a word that both have, as far as both are known."""
    before = _agreeing(pattern[:at][::-1], message[:own][::-1], backwards=True)
    after = _agreeing(pattern[at + 1 :], message[own + 1 :], backwards=False)
    if before is None or after is None:
        return False
    is_bare = len([word for word in pattern if word != _ANYTHING]) == 1
    is_open = _ANYTHING in pattern[max(at - 1, 0) : at + 2] + message[max(own - 1, 0) : own + 2]
    return before + after > 0 or (phrase.purpose is Purpose.SOUGHT and (is_bare or is_open))


def _agreeing(pattern: Words, message: Words, backwards: bool) -> int | None:
    """How many words agree. None if one does not; a pattern may end within a word."""
    for count, (sought, word) in enumerate(zip(pattern, message, strict=False)):
        if _ANYTHING in (sought, word):
            return count
        is_last = pattern[count + 1 : count + 2] in ([], [_ANYTHING])
        is_part = is_last and (word.endswith(sought) if backwards else word.startswith(sought))
        if sought != word and not is_part:
            return None
    return min(len(pattern), len(message))
