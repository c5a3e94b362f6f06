"""What `test`, `case` and `grep` answer on the target."""

import operator
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.shell.records import Status, Text
from rocm_lsp.text.patterns import regex

_NUMERIC = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
} | {">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
_ANY_AMD_GPU = regex(r"\W*(?:rocm[\d.]*|amd(?:gpu)?|hip|radeon|\W)+", re.IGNORECASE)
_SWITCH_STATES = {
    **dict.fromkeys(("1", "true", "on", "yes"), True),
    **dict.fromkeys(("0", "false", "off", "no"), False),
}
_PLAIN_WORDS = regex(r"[\w-]+(?:\|[\w-]+)*")
_NUMBER = regex(r"-?[0-9]{1,9}")
_LONGEST_PATTERN = 200


def any_of(statuses: Iterable[Status]) -> Status:
    statuses = list(statuses)
    if true := next((each for each in statuses if each.succeeds), None):
        return true
    if undecided := [each for each in statuses if each.succeeds is None]:
        return Status(by_vendor=any(each.by_vendor for each in undecided))
    return Status(False, probe=next((each.probe for each in statuses if each.probe), None))


def all_of(statuses: Iterable[Status]) -> Status:
    return any_of(each.negated() for each in statuses).negated()


def test(words: list[Text]) -> Status:
    """`words` are those between the brackets."""
    if any(word.text in ("(", ")") for word in words):
        return unfollowed(words)
    return any_of(
        all_of(map(_primary, _split(alternative, "&&", "-a")))
        for alternative in _split(words, "||", "-o")
    )


def unfollowed(words: list[Text]) -> Status:
    if any(word.by_any_gpu for word in words):
        return Status()
    return Status(by_vendor=any(w.by_vendor or w.probe or vendor_of(w.text) for w in words))


def matches(subject: Text, pattern: Text) -> Status:
    if pattern.text == "*":
        return Status(True)
    if subject.probe and subject.known is not None:
        is_status = subject.known not in ("", "0")
        subject.probe.tested_later |= is_status or pattern.text.lower().strip("*") in ("", "nvidia")
        return Status(subject.known == pattern.text, probe=subject.probe)
    if subject.switch_of and (is_on := _SWITCH_STATES.get(pattern.text.lower())) is not None:
        return Status(is_on == (subject.switch_of is Vendor.AMD))
    for side in () if _is_given(subject) else (pattern, subject):
        if side.known and not subject.by_any_gpu and vendor_of(side.known):
            if side is pattern or pattern.known is None:
                return finds(side.known)
    if subject.known is None or pattern.known is None or len(pattern.text) > _LONGEST_PATTERN:
        return unfollowed([subject, pattern])
    return Status(fnmatchcase(subject.known, pattern.known))


def _is_given(value: Text) -> bool:
    return value.is_given and value.known is not None


def finds(text: str) -> Status:
    """Whether what the target says of itself, or the user says of it, has this in it."""
    vendor = vendor_of(text)
    if vendor.is_foreign:
        return Status(False)
    if vendor is Vendor.AMD:
        return Status(True) if _ANY_AMD_GPU.fullmatch(text[:40]) else Status(by_vendor=True)
    return Status(by_vendor=bool(vendor))


def _split(words: list[Text], *operators: str) -> list[list[Text]]:
    groups: list[list[Text]] = [[]]
    for word in words:
        if word.text in operators and groups[-1]:
            groups.append([])
        else:
            groups[-1].append(word)
    return groups


def _primary(words: list[Text]) -> Status:
    negations = next((index for index, word in enumerate(words) if word.text != "!"), 0)
    status = _unnegated(words[negations:])
    return status.negated() if negations % 2 else status


def _unnegated(words: list[Text]) -> Status:
    match [word.text for word in words]:
        case [_] | ["-n", _]:
            return _is_set(words[-1])
        case ["-z", _]:
            return _is_set(words[-1]).negated()
        case [_, path] if words[1].probe or not path:
            return _is_set(words[1])
        case [_, _] if words[1].switch_of:
            return _is_set(words[1])
        case [_, path] if vendor := vendor_of(path):
            return Status(not vendor.is_foreign) if path.startswith("/") else unfollowed(words)
        case [_, "=" | "==", _]:
            return matches(words[0], words[2])
        case [_, "!=", _]:
            return matches(words[0], words[2]).negated()
        case [subject, "=~", pattern] if _is_given(words[0]) and _PLAIN_WORDS.fullmatch(pattern):
            return Status(any(each in subject for each in pattern.split("|")))
        case [_, "=~", pattern] if vendor_of(pattern) and not words[0].by_any_gpu:
            return finds(pattern)
        case [_, name, _] if name in _NUMERIC:
            return _compared(words[0], name, words[2])
    return unfollowed(words)


def _is_set(value: Text) -> Status:
    if value.probe and value.text in ("", HOLE):
        value.probe.tested_later = True
        return Status(False, probe=value.probe)
    if value.switch_of:
        return Status(value.switch_of is Vendor.AMD)
    return unfollowed([value]) if value.known is None else Status(bool(value.known))


def _compared(left: Text, name: str, right: Text) -> Status:
    if not all(_NUMBER.fullmatch(each.known or "") for each in (left, right)):
        return unfollowed([left, right])
    compare, number, bound = _NUMERIC[name], int(left.text), int(right.text)
    if left.probe and number:
        left.probe.tested_later = True
    elif left.probe and (compare(0, bound) == compare(1, bound) or bound > 1):
        return Status()  # It does not ask whether there is a GPU, so go on as if there were.
    return Status(compare(number, bound), probe=left.probe)
