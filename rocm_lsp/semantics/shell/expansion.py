"""Expands the words of a command."""

import re
from collections.abc import Callable, Container
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec.structs import replace

from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.semantics.shell.records import BY_VENDOR, NOWHERE, UNKNOWN_TEXT, Text, Variables
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.shell_tree import Parameter, Statement, Substitution, Word
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

LONGEST_VALUE = 10_000
MOST_VARIABLES = 1000
"""Any more stay unknown."""
ARGUMENTS = (*"123456789@*",)
SEPARATOR = "\0"
"""Stands where a word is split."""

_LONGEST_TRIMMED = 300
_ONE_VENDOR = (Vendor.AMD, Vendor.NVIDIA, Vendor.OTHER)
_NEGATIVE_OR_CARD = regex(r"(?i)(?:^|_)(?:no|not|skip|disable|without)_|gfx|mi\d|dna|visible|arch")
_SETTING = regex(r"\b(\w+)=(?=(\S{1,200}))")
_NAME = regex(r"\b[A-Za-z_]\w*")
_ONLY_NUMBERS = regex(r"[\d\s()+*/%-]{1,200}")
_BLANK = regex(r"\s")
_FIELD = regex(f"[^{SEPARATOR}]+")


class Expander:
    def __init__(self, file: str, output_of: Callable[[list[Statement]], Text]) -> None:
        self.file, self.output_of = file, output_of
        self.variables: Variables = {}
        """Replaced and never changed, so that the arms of a branch can share it."""
        self.is_closed = False
        """Whether all that the caller gives is known, so that any other variable is unset."""
        self.is_testing = self.is_in_loop_test = False
        self.read: set[str] = set()
        """The variables that have been expanded."""

    def assign(self, name: str, value: Text) -> None:
        if (
            len(self.variables) < MOST_VARIABLES
            or name in self.variables
            or not name.isidentifier()
        ):
            self.variables = {**self.variables, name: value}

    def value(self, word: Word, split: bool = False) -> Text:
        return concatenated([self.part(part, split) for part in word.parts], word.span)

    def array(self, words: list[Word], span: Span) -> Text:
        values = [self.value(word, split=len(words) > 1) for word in words]
        spaced = [each for value in values for each in (Text.of(SEPARATOR), value)]
        return concatenated(spaced[1:], words[0].span if len(words) == 1 else span)

    def default(self, name: str, value: Text) -> Text:
        """A default that is for NVIDIA, in a file that shows what to give for AMD, is a choice."""
        is_for_nvidia = any(vendor_of(each.text) is Vendor.NVIDIA for each in value.choices)
        if is_for_nvidia and self._has_amd_example(name, value.choices[0].span.start):
            return BY_VENDOR
        return replace(value, is_default=True)

    def _has_amd_example(self, name: str, offset: int) -> bool:
        above = self.file[max(offset - 400, 0) : offset].splitlines()[-2:-1]
        comments = (line for line in above if line.lstrip().startswith("#"))
        return name in self._set_for_amd or any(Vendor.AMD in vendor_of(each) for each in comments)

    @cached_property
    def _set_for_amd(self) -> set[str]:
        settings = _SETTING.findall(self.file)
        return {name for name, value in settings if Vendor.AMD in vendor_of(value)}

    def part(self, part: Excerpt | Parameter | Substitution, split: bool) -> Text:
        if isinstance(part, Excerpt):
            return Text((part,))
        if self.is_closed and isinstance(part, Substitution) and part.arithmetic:
            return self._calculated(self.value(part.arithmetic))
        value = self.parameter(part) if isinstance(part, Parameter) else self.output_of(part.body)
        if part.quoted or not split:
            return value
        choices = (replace(each, text=_BLANK.sub(SEPARATOR, each.text)) for each in value.choices)
        return Text.made_from([value], choices)

    def parameter(self, parameter: Parameter) -> Text:
        self.read.add(parameter.name)
        value = self.variables.get(parameter.name)
        if self.is_closed and parameter.name == "#":
            value = self._count()
        is_optional = parameter.default or parameter.name in ARGUMENTS or self.is_testing
        if self.is_closed and value is None and is_optional:
            value = Text.of("")
        if parameter.default and (value is None or value.known == ""):
            fallback = self.value(parameter.default)
            value = fallback if value else self.default(parameter.name, fallback)
            if parameter.assigns:
                self.assign(parameter.name, value)
        value = value or UNKNOWN_TEXT
        if self.is_closed and parameter.operation:
            value = self._operated(parameter.name, value, *parameter.operation)
        elif parameter.altered:
            value = Text.made_from([value], UNKNOWN_TEXT.choices)
        vendor = vendor_of(parameter.name)
        if self.is_closed:
            return replace(value, is_given=True)
        if not vendor or value.probe or value.by_any_gpu:
            return value
        is_plain = vendor in _ONE_VENDOR and not _NEGATIVE_OR_CARD.search(parameter.name)
        return replace(value, by_vendor=True, switch_of=vendor if is_plain else Vendor.NONE)

    def _operated(self, name: str, value: Text, sign: str, word: Word) -> Text:
        operand, words = self.value(word), given_words(self.variables)
        if sign.endswith("+"):
            is_empty = name not in self.variables or value.known == ""
            return Text.of("") if is_empty else operand if value.known else UNKNOWN_TEXT
        if sign in (",,", "^^") and value.known is not None and not operand.text:
            return Text.of(value.known.lower() if sign == ",," else value.known.upper())
        if sign[0] in "#%":
            return _trimmed(value, sign, operand)
        if (
            (name, sign) == ("@", ":")
            and words is not None
            and re.fullmatch(r"[1-9]\d?", operand.text)
        ):
            return with_arguments({}, words[int(operand.text) - 1 :]).get("@", Text.of(""))
        return UNKNOWN_TEXT

    def _calculated(self, written: Text) -> Text:
        from rocm_lsp.syntax.native.arithmetic import calculated  # Few scripts need its grammar.

        text = _NAME.sub(
            lambda e: self.variables.get(e[0], UNKNOWN_TEXT).known or HOLE, written.text
        )
        number = calculated(text) if written.known and _ONLY_NUMBERS.fullmatch(text) else None
        return UNKNOWN_TEXT if number is None else Text.of(str(number))

    def _count(self) -> Text:
        """A script that is given nothing is taken past its usage message."""
        words = given_words(self.variables)
        is_known = words is not None and (words or self.is_in_loop_test)
        return Text.of(str(len(words or ()))) if is_known else UNKNOWN_TEXT


def _trimmed(value: Text, sign: str, pattern: Text) -> Text:
    text, glob = value.known, pattern.known
    if text is None or glob is None or len(text) + len(glob) > _LONGEST_TRIMMED:
        return Text.made_from([value], UNKNOWN_TEXT.choices)
    cuts = [(text[:index], text[index:]) for index in range(len(text) + 1)]
    cuts = cuts if sign[0] == "#" else [cut[::-1] for cut in reversed(cuts)]
    rests = [rest for part, rest in cuts if fnmatchcase(part, glob)] or [text]
    return Text.of(rests[0 if len(sign) == 1 else -1])


def given_words(variables: Variables) -> list[Excerpt] | None:
    """The arguments. None if the arms of a branch left different ones."""
    rest = variables.get("@")
    return None if rest and len(rest.choices) > 1 else fields([rest], 0) if rest else []


def with_arguments(variables: Variables, arguments: list[Excerpt]) -> Variables:
    given = {str(number): Text((word,)) for number, word in enumerate(arguments[:9], 1)}
    if arguments:
        spaced = [each for word in arguments for each in (Text.of(SEPARATOR), Text((word,)))]
        given["@"] = given["*"] = concatenated(spaced[1:], NOWHERE)
    kept = {name: value for name, value in variables.items() if name not in ARGUMENTS}
    return kept | {name: replace(value, is_passed=True) for name, value in given.items()}


def concatenated(parts: list[Text], span: Span) -> Text:
    if sum(max(len(each.text) for each in part.choices) for part in parts) > LONGEST_VALUE:
        return Text.of(HOLE, span)
    count = max((len(part.choices) for part in parts), default=1)
    choices = (Excerpt.join((part.choice(i) for part in parts), span) for i in range(count))
    return Text.made_from(parts, choices)


def _place(field: Excerpt, value: Text, choice: int) -> Span:
    start, end = field.offsets[0], field.offsets[-1] + 1
    is_whole = start >= 0 and end - start == len(field.text)
    return Span(start, end) if value.is_passed and is_whole else value.choice(choice).span


def fields(values: list[Text], choice: int, kept: Container[int] = ()) -> list[Excerpt]:
    """The words of a command. Each keeps the place where the command names it.

    The values whose index is `kept` make a word even if they are empty.
    """
    found = []
    for index, value in enumerate(values):
        text = value.choice(choice)
        found += [text] * (index in kept and not text.text)
        found += (replace(e, span=_place(e, value, choice)) for e in text.matches(_FIELD))
    return found
