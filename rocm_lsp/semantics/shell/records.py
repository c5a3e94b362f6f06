"""What a script is seen to do on the target, and the values that it works with."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct, field

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.text.edits import Span

MOST_CHOICES = 4
NOWHERE = Span(0, 0)


class Text(Struct, frozen=True):
    """A value. Each choice is a text that it may have, with `HOLE` for what is not known."""

    choices: tuple[Excerpt, ...]
    by_vendor: bool = False
    """It depends on the vendor in a way that could not be followed."""
    by_any_gpu: bool = False
    """It comes from a test that AMD GPUs pass too, so a "cuda" in it tells nothing."""
    is_default: bool = False
    """The caller can give another."""
    switch_of: Vendor = Vendor.NONE
    """The vendor that its variable is named for, as `USE_ROCM` is."""
    is_passed: bool = False
    """It is a function's argument, for which the caller answers."""
    probe: "Run | None" = None
    """The missing NVIDIA tool whose output or status this is."""
    is_given: bool = False
    """It is of one known run, so what it names is not guessed at."""

    @classmethod
    def of(cls, text: str, span: Span = NOWHERE) -> "Text":
        return cls((Excerpt.standing_for(text, span),))

    @classmethod
    def made_from(cls, sources: Iterable["Text"], choices: Iterable[Excerpt]) -> "Text":
        sources = list(sources)
        return cls(
            tuple(choices),
            any(each.by_vendor for each in sources),
            any(each.by_any_gpu for each in sources),
            any(each.is_default for each in sources),
            next((each.switch_of for each in sources if each.switch_of), Vendor.NONE),
            any(each.is_passed for each in sources),
            next((each.probe for each in sources if each.probe), None),
            any(each.is_given for each in sources),
        )

    @classmethod
    def either(cls, values: list["Text"]) -> "Text":
        """If there is a choice for AMD, then that is taken to be the target's."""
        choices = [*{each.text: each for value in values for each in value.choices}.values()]
        for_amd = [each for each in choices if Vendor.AMD in vendor_of(each.text)]
        return cls.made_from(values, (for_amd or choices)[:MOST_CHOICES])

    @property
    def text(self) -> str:
        return self.choices[0].text

    @property
    def known(self) -> str | None:
        is_open = self.is_default or self.by_vendor or len(self.choices) > 1 or HOLE in self.text
        return None if is_open else self.text

    def choice(self, index: int) -> Excerpt:
        return self.choices[min(index, len(self.choices) - 1)]


UNKNOWN_TEXT = Text.of(HOLE)
BY_VENDOR = Text(UNKNOWN_TEXT.choices, by_vendor=True)
Variables = Mapping[str, Text]


class Status(Struct, frozen=True):
    succeeds: bool | None = None
    by_vendor: bool = False
    probe: "Run | None" = None
    """The test for NVIDIA that decided it."""

    def negated(self) -> "Status":
        succeeds = None if self.succeeds is None else not self.succeeds
        return Status(succeeds, self.by_vendor, self.probe)


class Place(Struct, frozen=True):
    """What surrounds a command."""

    tested: bool = False
    """Something looks at its status."""
    leads: bool = False
    """That is only an `&&`, which makes a test of nothing but a question."""
    fatal: bool = False
    """Its failure stops the script, through `set -e`."""
    final: bool = False
    """Its status becomes the script's, and the caller minds."""
    captured: bool = False
    shown: bool = False
    """What is captured is only printed."""
    piped: bool = False
    conditional: bool = False
    """It is under a condition that the vendor does not decide."""
    fallback_of: "Run | None" = None
    """It runs because this test for NVIDIA failed."""


class Run(Struct, eq=False, dict=True):
    """A command that the target runs, less wrappers such as `sudo`."""

    words: list[Excerpt]
    place: Place
    variables: Variables = field(default_factory=dict)
    tool: Entry | None = None
    """The catalogued program that it runs, or else looks for."""
    only_looks: bool = False
    output: str = ""
    """The file or descriptor that its output is sent to."""
    is_written_out: bool = False
    """It ends with its last word, so another could be put after that."""
    tested_later: bool = False
    """A test looks at its `$?`, or at whether it printed anything."""
    exported: frozenset[str] = frozenset()
    """Of its variables, those that the program sees. Only a closed shell keeps them."""

    @property
    def program(self) -> str:
        return self.words[0].text.replace("\\", "/").rpartition("/")[2]

    @property
    def is_missing(self) -> bool:
        return self.tool is not None and self.tool.verdict is Verdict.BREAKS

    @cached_property
    def line(self) -> str:
        return " ".join(word.text for word in self.words)


class Setting(Struct, eq=False):
    """A variable is given a value."""

    name: Excerpt
    value: Text
    place: Place = field(default_factory=Place)
    written: Span | None = None
    """The `NAME=value`, if it is exported and another could be put beside it."""
    branch: tuple[int, ...] = ()
    """The arms that lead to it, and last its command if it holds for that alone."""


Step = Run | Setting
