"""Dataclasses whose fields `tyro` or `HfArgumentParser` fill from the command line."""

from argparse import SUPPRESS
from collections.abc import Iterator
from typing import Any, NamedTuple

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import Frame, Names
from rocm_lsp.semantics.domain.launches import Helped, Launch, Option, Parser
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Class,
    Const,
    Instance,
    Value,
    just,
    sequence,
)
from rocm_lsp.semantics.models import option_files
from rocm_lsp.semantics.models.command_lines import converter, parsed
from rocm_lsp.semantics.models.registry import in_launch, register
from rocm_lsp.semantics.python import access, containers, launched, objects, run_inputs

_DEEPEST = 3


class _Classes(NamedTuple):
    each: tuple[Value, ...]


def _class_of(frame: Frame, named: Value) -> Class | None:
    return of if isinstance(of := access.meant(frame, named), Class) else None


def _filled(frame: Frame, call: Call, launch: Launch, named: Value) -> Value:
    if not (of := _class_of(frame, named)):
        return UNKNOWN
    defaults = dict(_leaves(Instance(of), ""))
    options = (option for field in defaults.items() for option in _options(*field))
    parser = launch.parsers.setdefault(of.block, Parser({each.names: each for each in options}))
    launch.use(parser)
    if parser.gives_help(words := run_inputs.arguments(frame, call.node, launch)):
        launched.note(frame, Helped(call.node))
    return (
        _made(frame, call, Instance(of), given, "") if (given := parsed(parser, words)) else UNKNOWN
    )


def _defaults(made: Instance) -> dict[str, Value]:
    of, own = made.of, dict(made.fields)
    return {
        n: own.get(n) or of.module.member(of.block, n) or UNKNOWN for n in objects.field_names(of)
    }


def _inner(value: Value, path: str) -> Instance | None:
    atom = value.only()
    is_nested = isinstance(atom, Instance) and objects.field_names(atom.of)
    return atom if isinstance(atom, Instance) and is_nested and path.count(".") < _DEEPEST else None


def _leaves(made: Instance, start: str) -> Iterator[tuple[str, Value]]:
    """The fields of a dataclass within another go by `outer.inner`."""
    for name, value in _defaults(made).items():
        inner = _inner(value, start)
        yield from _leaves(inner, f"{start}{name}.") if inner else [(start + name, value)]


def _made(frame: Frame, call: Call, like: Instance, given: Names, start: str) -> Value:
    arguments = []
    for name, value in _defaults(like).items():
        inner = _inner(value, start)
        own = _made(frame, call, inner, given, f"{start}{name}.") if inner else None
        arguments.append(Argument(call.node, own or given.get(start + name, value), name))
    return objects.instance(frame, call.node, like.of, arguments)


def _options(name: str, default: Value) -> list[Option]:
    spellings = dict.fromkeys([name.replace("_", "-"), name])
    kind = type(atom.value).__name__ if isinstance(atom := default.only(), Const) else ""
    kind = {"NoneType": "str", "bool": "a bool"}.get(kind, kind)
    settings: dict[str, Any] = {"dest": name, "default": default, "type": converter(kind)}
    names = tuple(f"--{each}" for each in spellings)
    if kind != "a bool":
        return [Option(names, settings)]
    negated = tuple(f"--no{mark}{each}" for each in spellings for mark in "-_")
    return [
        Option(names, settings | {"nargs": "?", "const": True}),
        Option(negated, {"dest": name, "action": "store_false", "default": SUPPRESS}),
    ]


def _cli(frame: Frame, call: Call) -> Value | None:
    if not (launch := frame.evaluation.launch) or len(call.arguments) != 1:
        return None
    return _filled(frame, call, launch, call.arguments[0].value)


def _new_parser(frame: Frame, call: Call) -> Value | None:
    if not call.arguments:
        return None
    given = call.arguments[0].value
    return just(Const(_Classes(tuple(containers.elements(frame, given) or [given]))))


def _parse_file(frame: Frame, call: Call) -> Value | None:
    atom, named = call.arguments[0].value.only(), call.arguments[-1].value.only()
    if not (
        isinstance(atom, Const) and isinstance(atom.value, _Classes) and isinstance(named, Const)
    ):
        return None
    if not (
        table := option_files.contents(option_files.opened(frame, str(named.value)), call.callee)
    ):
        return None
    classes, given = (
        (_class_of(frame, each) for each in atom.value.each),
        containers.keywords(table),
    )
    return sequence(
        tuple, [_made(frame, call, Instance(e), given, "") if e else UNKNOWN for e in classes]
    )


def _parse(frame: Frame, call: Call) -> Value | None:
    launch, atom = frame.evaluation.launch, call.arguments[0].value.only()
    is_plain = len(call.arguments) == 1
    if not (launch and is_plain and isinstance(atom, Const) and isinstance(atom.value, _Classes)):
        return None
    return sequence(tuple, [_filled(frame, call, launch, each) for each in atom.value.each])


register(_cli, "tyro.cli", "simple_parsing.parse", "draccus.parse", "pyrallis.parse")
register(in_launch(_new_parser), "transformers.HfArgumentParser")
register(_parse_file, ".parse_json_file", ".parse_yaml_file")
register(_parse, ".parse_args_into_dataclasses")
