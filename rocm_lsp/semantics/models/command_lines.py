"""`argparse`, with the real library as its model.

It tells something only in one run of a program, whose arguments are known.
"""

import argparse
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, NoReturn

from rocm_lsp.semantics.domain.events import Call
from rocm_lsp.semantics.domain.folding import OPAQUE, ground, lift
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import Helped, Launch, Option, Parser
from rocm_lsp.semantics.domain.values import (
    HOLE,
    NONE,
    UNKNOWN,
    Class,
    Const,
    Given,
    Partial,
    Ref,
    Unknown,
    Value,
    just,
    sequence,
)
from rocm_lsp.semantics.models.registry import in_launch, positional, pure, register
from rocm_lsp.semantics.python import calls, launched, objects, run_inputs

_TYPES: dict[str, Callable[[str], object]] = {
    **{kind.__name__: kind for kind in (int, float, str, bool)},
    "str.lower": str.lower,
    "str.upper": str.upper,
    "a bool": lambda text: text.lower() in ("1", "true", "t", "yes", "y", "on"),
}
_FLAGS = ("store_true", "store_false", "count")
_ACTIONS = (*_FLAGS, "store", "store_const", "append")


class _Handle(NamedTuple):
    key: Hashable


class _Lenient(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def parsed(parser: Parser, words: Sequence[str]) -> dict[str, Value] | None:
    """Nothing is required, since a README often leaves a value out."""
    found = _split(parser, words)
    return found and {name: _as_value(value, lambda each: each) for name, value in found[0].items()}


def _split(parser: Parser, words: Sequence[str]) -> tuple[dict[str, object], list[str]] | None:
    """The options, and the words that are left over."""
    if any(word.startswith("@") and "." in word for word in words):
        return None  # More options are in that file.
    real = _Lenient(add_help=False, conflict_handler="resolve")
    try:
        _declare(real, parser)
        found, rest = real.parse_known_args(words)
    except (ValueError, TypeError, argparse.ArgumentError):
        return None
    return vars(found), rest


def _declare(real: argparse.ArgumentParser, parser: Parser) -> None:
    for names, settings, _ in parser.options.values():
        given = {key: value for key, value in settings.items() if key != "choices"}
        if not names[0].startswith("-") and "nargs" not in given and not parser.commands:
            given = {"nargs": "?", "default": UNKNOWN, **given}
        real.add_argument(*names, **given)
    real.set_defaults(**parser.defaults)
    if parser.commands:
        commands = real.add_subparsers(dest=parser.command_name or argparse.SUPPRESS)
        for name, inner in parser.commands.items():
            _declare(commands.add_parser(name, add_help=False, conflict_handler="resolve"), inner)


def _as_value(value: object, call: Callable[[Value], Value]) -> Value:
    if isinstance(value, Partial):
        return call(just(value))
    if isinstance(value, Value):
        return value
    if isinstance(value, list):
        return sequence(list, (_as_value(each, call) for each in value))
    return UNKNOWN if isinstance(value, str) and HOLE in value else just(lift(value))


def converter(kind: str) -> Callable[[str], object]:
    """For a type that Python or a library converts to, by its name."""

    def convert(text: str) -> object:
        try:
            return _TYPES[kind](text)
        except (KeyError, ValueError):
            return UNKNOWN

    return convert


def _converter_of(kind: Value) -> Callable[[str], object]:
    """The project's own function is never run. It gives a call that is left to evaluate."""
    atom = kind.only()
    if atom == Ref("pathlib.Path") or (isinstance(atom, Class) and objects.is_enum(atom)):
        return converter("str")
    if isinstance(atom, Ref):
        return converter("a bool" if atom.name.endswith(("tobool", "2bool")) else atom.name)
    return lambda text: Partial(kind, (Given(run_inputs.text_value(text)),))


def _plain(frame: Frame, value: Value) -> Any:
    found = ground([value], frame.worlds.amd)
    return found[0][1][0] if len(found) == 1 else OPAQUE


def _of_parser(
    model: Callable[[Frame, Call, Launch, Parser], Value],
) -> Callable[[Frame, Call], Value | None]:
    def method(frame: Frame, call: Call) -> Value | None:
        launch, atom = frame.evaluation.launch, call.arguments[0].value.only()
        if not (launch and isinstance(atom, Const) and isinstance(atom.value, _Handle)):
            return None
        if not frame.reach & frame.worlds.amd:
            return UNKNOWN
        return model(frame, call, launch, launch.parsers[atom.value.key])

    return method


def _new_parser(frame: Frame, call: Call) -> Value | None:
    if not (launch := frame.evaluation.launch):
        return just(calls.PARSER)
    parser = launch.parsers.setdefault(key := frame.site(call.node), Parser())
    _inherit(call, launch, parser)
    return just(Const(_Handle(key)))


def _inherit(call: Call, launch: Launch, parser: Parser) -> None:
    parents = call.argument(None, "parents")
    for _, leaf in parents.value.leaves() if parents else ():
        if isinstance(atom := leaf.only(), Const) and isinstance(atom.value, _Handle):
            parser.options |= launch.parsers[atom.value.key].options


def _add_argument(frame: Frame, call: Call, _: Launch, parser: Parser) -> Value:
    names = tuple(_plain(frame, each) for each in positional(call)[1:])
    given = {each.keyword: each for each in call.arguments if each.keyword}
    settings: dict[str, Any] = {k: given[k].value for k in ("default", "const") if k in given}
    for key in ("dest", "nargs", "choices", "action"):
        if key in given and (plain := _plain(frame, given[key].value)) is not OPAQUE:
            settings[key] = plain
    if "type" in given:
        settings["type"] = _converter_of(given["type"].value)
        if isinstance(text := _plain(frame, settings.get("default", NONE)), str):
            settings["default"] = text
    if "action" in given and settings.get("action") not in _ACTIONS:
        is_switch = given["action"].value.only() == Ref("argparse.BooleanOptionalAction")
        settings["action"] = argparse.BooleanOptionalAction if is_switch else "store"
        settings |= {} if is_switch else {"nargs": "*", "type": converter("")}
    if settings.get("action") in ("append", "count"):
        default = _plain(frame, settings.get("default", NONE))
        settings["default"] = None if default is OPAQUE else default
    if names and all(isinstance(name, str) and name and HOLE not in name for name in names):
        parser.options[names] = Option(names, settings)
    return UNKNOWN


def _add_subparsers(frame: Frame, call: Call, _: Launch, parser: Parser) -> Value:
    name = _plain(frame, given.value) if (given := call.argument(None, "dest")) else None
    parser.command_name = name if isinstance(name, str) else None
    return call.arguments[0].value


def _add_parser(frame: Frame, call: Call, launch: Launch, parser: Parser) -> Value:
    name = _plain(frame, given.value) if (given := call.argument(1, "name")) else None
    if not isinstance(name, str):
        return UNKNOWN
    inner = launch.parsers[id(parser), name] = parser.commands.setdefault(name, Parser())
    _inherit(call, launch, inner)
    aliases = call.argument(None, "aliases")
    parser.commands |= {
        text: inner for _, text, _ in (aliases.value.all_strings() if aliases else ())
    }
    return just(Const(_Handle((id(parser), name))))


def _set_defaults(_: Frame, call: Call, launch: Launch, parser: Parser) -> Value:
    launch.set_defaults(parser, {e.keyword: e.value for e in call.arguments if e.keyword})
    return NONE


def _parse(frame: Frame, call: Call, launch: Launch, parser: Parser) -> Value:
    words = _plain(frame, given.value) if (given := call.argument(1, "args")) else None
    launch.use(parser)
    words = (
        [*map(str, words)]
        if isinstance(words, list)
        else run_inputs.arguments(frame, call.node, launch)
    )
    if parser.gives_help(words) and "known" not in call.callee:
        launched.note(frame, Helped(call.node))
    here, found = frame.reach, _split(parser, words)

    def converted(value: object) -> Value:
        return _as_value(value, lambda e: calls.invoke(frame, Call(call.node, ".", []), e, False))

    fields = tuple((name, converted(each)) for name, each in found[0].items()) if found else ()
    frame.reach = here
    options = just(Unknown(fields=fields)) if fields else UNKNOWN
    if "known" not in call.callee:
        return options
    return sequence(tuple, [options, converted(found[1]) if found else UNKNOWN])


def _same_parser(_: Frame, call: Call) -> Value | None:
    if len(call.arguments) != 2 or not call.arguments[0].value.may_be(Ref):
        return None
    atom = (parser := call.arguments[1].value).only()
    return parser if isinstance(atom, Const) and isinstance(atom.value, _Handle) else None


def _as_table(_: Frame, call: Call) -> Value | None:
    return objects.attributes_of(call.arguments[0].value.only()) if call.arguments else None


register(
    in_launch(pure(lambda text: int(bool(_TYPES["a bool"](text))))), "distutils.util.strtobool"
)
register(_new_parser, "argparse.ArgumentParser")
register(_of_parser(_add_argument), ".add_argument")
register(_of_parser(_add_subparsers), ".add_subparsers")
register(_of_parser(_add_parser), ".add_parser")
register(_of_parser(_set_defaults), ".set_defaults")
register(_of_parser(_parse), ".parse_args", ".parse_known_args")
register(
    _of_parser(lambda _, call, *__: call.arguments[0].value),
    *(".add_argument_group", ".add_mutually_exclusive_group"),
)
# A library adds its own options, and gives the parser back.
register(in_launch(_same_parser), ".add_argparse_args", ".add_cli_args", ".add_config_arguments")
register(in_launch(_as_table), "vars")
