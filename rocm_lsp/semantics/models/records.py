"""`dataclasses` and named tuples."""

from __future__ import annotations

from msgspec.structs import replace

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Class,
    Const,
    Given,
    Instance,
    Map,
    Partial,
    Ref,
    Seq,
    Unknown,
    Value,
    just,
    sequence,
)
from rocm_lsp.semantics.models.registry import in_launch, positional, register
from rocm_lsp.semantics.python import access, objects

_MAKES_TUPLE = "collections.namedtuple()"


def _tuple_class(_: Frame, call: Call) -> Value | None:
    values = positional(call)
    return just(Partial(just(Ref(_MAKES_TUPLE)), (Given(values[1]),))) if values[1:] else None


def _named_tuple(_: Frame, call: Call) -> Value:
    written, *arguments = call.arguments
    texts = (text for _, text, _ in written.value.all_strings())
    labels = tuple(" ".join(texts).replace(",", " ").split())
    given = objects.by_name(arguments, labels)
    items = tuple(given.get(each, UNKNOWN) for each in labels)
    return just(Seq(tuple, items, labels=labels)) if labels else UNKNOWN


def _replaced(_: Frame, call: Call) -> Value | None:
    if not call.arguments or any(each.starred for each in call.arguments):
        return None
    changes = objects.by_name(call.arguments, ())
    match made := call.arguments[0].value.only():
        case Instance(fields=fields) | Unknown(fields=[_, *_] as fields):
            return just(replace(made, fields=tuple((dict(fields) | changes).items())))
        case Seq(items=items, labels=[_, *_] as labels):
            return just(replace(made, items=tuple(map(changes.get, labels, items))))
    return None


def _as_table(frame: Frame, call: Call) -> Value | None:
    value = call.arguments[0].value if call.arguments else UNKNOWN
    made = value.only()
    labels = tuple(objects.field_names(made.of)) if isinstance(made, Instance) else ()
    labels = made.labels if isinstance(made, Seq) else labels
    pairs = ((just(Const(each)), access.member(frame, call.node, value, each)) for each in labels)
    return just(Map(tuple(pairs), exact=bool(frame.evaluation.launch))) if labels else None


def _fields(frame: Frame, call: Call) -> Value | None:
    atom = access.meant(frame, call.arguments[0].value) if call.arguments else None
    of = atom.of if isinstance(atom, Instance) else atom
    names = objects.field_names(of) if isinstance(of, Class) else []
    made = (just(Unknown(fields=(("name", just(Const(each))),))) for each in names)
    return sequence(tuple, made) if names else None


register(objects.field_default, "dataclasses.field", "pydantic.Field")
register(objects.field_default, "attr.ib", "attr.field", "attrs.field")
register(in_launch(_fields), "dataclasses.fields")
register(_tuple_class, "collections.namedtuple")
register(_named_tuple, _MAKES_TUPLE)
register(_replaced, "dataclasses.replace", "copy.replace", "attrs.evolve", "._replace")
register(_as_table, "dataclasses.asdict", "attrs.asdict", "._asdict")
register(
    lambda frame, call: objects.record(frame, call.arguments),
    *("types.SimpleNamespace", "argparse.Namespace", "easydict.EasyDict", "munch.Munch"),
)
