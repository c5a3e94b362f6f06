"""The arguments of a call that the catalogue speaks of."""

from collections.abc import Iterator

from rocm_lsp.knowledge.arguments import holds_for, parameters_of
from rocm_lsp.knowledge.entries import Entry
from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.values import UNKNOWN, Atom, Const, Map, Ref, Value
from rocm_lsp.semantics.domain.worlds import Mask


def catalogued_arguments(call: Call) -> Iterator[tuple[Argument, Mask, Atom, Entry]]:
    """Each with the worlds in which it has the entry's value."""
    for _, keyword, position, entry in parameters_of(call.callee) if call.arguments else ():
        argument = call.argument(position, keyword)
        if argument and argument.value is not UNKNOWN:
            for mask, atom, spelling in _spellings(argument.value):
                if holds_for(entry, spelling):
                    yield argument, mask, atom, entry


def _spellings(value: Value) -> Iterator[tuple[Mask, Atom, str]]:
    for within, leaf in value.leaves():
        for mask, atom in leaf.within(within).alternatives:
            if isinstance(atom, Ref | Const):
                yield mask, atom, atom.name if isinstance(atom, Ref) else str(atom.value)
            for key, item in atom.pairs if isinstance(atom, Map) else ():
                for _, name, written in key.strings():
                    settings = (each for each in _spellings(item.within(mask)))
                    yield from ((m, written, f"{name}={text}") for m, _, text in settings)
