"""Dataclasses whose fields `tyro` or `HfArgumentParser` fill from the command line."""

from argparse import SUPPRESS
from typing import Any, NamedTuple

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import Helped, Launch, Option, Parser
from rocm_lsp.semantics.domain.values import UNKNOWN, Class, Const, Imported, Value, just, sequence
from rocm_lsp.semantics.models.command_lines import converter, parsed
from rocm_lsp.semantics.models.registry import in_launch, register
from rocm_lsp.semantics.python import access, containers, launched, objects


class _Classes(NamedTuple):
    each: tuple[Value, ...]


def _filled(frame: Frame, call: Call, launch: Launch, named: Value) -> Value:
    of = access.resolved(frame, atom).only() if isinstance(atom := named.only(), Imported) else atom
    if not isinstance(of, Class):
        return UNKNOWN
    defaults = {n: of.module.member(of.block, n) or UNKNOWN for n in objects.field_names(of)}
    options = (option for field in defaults.items() for option in _options(*field))
    parser = launch.parsers.setdefault(of.block, Parser({each.names: each for each in options}))
    launch.use(parser)
    if parser.gives_help(launch.program.arguments):
        launched.note(frame, Helped(call.node))
    if not (given := parsed(parser, launch.program.arguments)):
        return UNKNOWN
    arguments = [Argument(call.node, value, name) for name, value in given.items()]
    return objects.instance(frame, call.node, of, arguments)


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


def _parse(frame: Frame, call: Call) -> Value | None:
    launch, atom = frame.evaluation.launch, call.arguments[0].value.only()
    is_plain = len(call.arguments) == 1
    if not (launch and is_plain and isinstance(atom, Const) and isinstance(atom.value, _Classes)):
        return None
    return sequence(tuple, [_filled(frame, call, launch, each) for each in atom.value.each])


register(_cli, "tyro.cli", "simple_parsing.parse")
register(in_launch(_new_parser), "transformers.HfArgumentParser")
register(_parse, ".parse_args_into_dataclasses")
