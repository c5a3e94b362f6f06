"""The functions that `click`, `typer`, `fire` or Hydra call for a command line, and with what."""

import ast
from argparse import SUPPRESS, BooleanOptionalAction
from collections.abc import Iterator, Sequence
from typing import Any

from rocm_lsp.semantics.domain.frames import NO_STORES, Names
from rocm_lsp.semantics.domain.launches import COMPLETE, Launch, Option, Parser
from rocm_lsp.semantics.domain.values import NONE, UNKNOWN, Class, Function, Given, Imported
from rocm_lsp.semantics.models.command_lines import converter, parsed
from rocm_lsp.semantics.models.hydra import composed
from rocm_lsp.semantics.project.modules import Module
from rocm_lsp.semantics.python import objects
from rocm_lsp.semantics.python.arguments import bind
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.nodes import (
    dotted_name,
    first_argument,
    first_parameter,
    last_name,
    parameters_of,
    walk,
)

_LIBRARIES = ("click", "rich_click", "typer", "fire", "hydra", "tyro", "jsonargparse")
_RUNNERS = ("typer.run", "fire.Fire", "Fire", "tyro.cli", "jsonargparse.CLI", "CLI", "auto_cli")


def uses_command_library(module: Module) -> bool:
    return any(line.module in _LIBRARIES for line in module.project.imports(module.path))


def may_run_command(module: Module, call: ast.Call) -> bool:
    return dotted_name(call.func) in _RUNNERS or bool(module.binders(dotted_name(call.func)))


def commands_run_by(
    module: Module, launch: Launch, name: str, call: ast.Call | None
) -> Iterator[tuple[Function, Names]]:
    """For a call of this name: a command, a group, an application, or `typer.run(main)`."""
    words = launch.program.arguments
    if call and name in _RUNNERS:
        given = next(iter(call.args), None)
        if isinstance(given, ast.Dict):
            by_name = {
                str(_literal(key)): each for key, each in zip(given.keys, given.values, strict=True)
            }
            given, words = by_name.get("".join(words[:1])), words[1:]
        yield from _fired(module, launch, given, words)
        return
    for block in module.binders(name)[-1:]:
        for decorator in _decorators(block, "main"):
            yield Function(module, block), _of_hydra(module, block, decorator, words)
    yield from _of_group(module, launch, name, words)


def _defined(module: Module, name: str) -> Function | Class | None:
    """Also where it is imported, with or without its module."""
    first, *rest = name.split(".")
    found = module.project.exported(module.path, first).only() if first else None
    if isinstance(found, Imported) and len(rest) == 1:
        found = module.project.exported(found.path, rest.pop()).only()
    return found if isinstance(found, Function | Class) and not rest else None


def _fired(
    module: Module, launch: Launch, given: ast.expr | None, words: Sequence[str]
) -> Iterator[tuple[Function, Names]]:
    """Of a class, the first word names a function."""
    found, first = _defined(module, dotted_name(given)), "".join(words[:1]).replace("-", "_")
    if isinstance(found, Class):
        found, words = objects.method(found, first), words[1:]
    if isinstance(found, Function):
        yield from _called(found.module, launch, found.block, words)


def _of_group(
    module: Module, launch: Launch, name: str, words: Sequence[str]
) -> Iterator[tuple[Function, Names]]:
    own = [b for b in module.binders(name)[-1:] if _decorators(b, "command", "group")]
    members = dict(_members(module, name))
    at = next((index for index, word in enumerate(words) if word in members), None)
    for block in own:
        yield from _called(module, launch, block, words[:at])
    if at is not None:
        home, member = members[words[at]]
        yield from _of_group(home, launch, member, words[at + 1 :])
    elif len(members) == 1 and not own:
        [(home, member)] = members.values()
        for block in home.binders(member)[-1:]:
            yield from _called(home, launch, block, words)


def _members(module: Module, group: str) -> Iterator[tuple[str, tuple[Module, str]]]:
    """By the word that chooses each: its file, and its name there."""
    for block in module.holding(group):
        for decorator in _decorators(block, "command", "group"):
            if dotted_name(decorator.func).rpartition(".")[0] == group:
                yield _command_name(block, decorator), (module, block.name)
        may_add = f"{group}.add_" in block.code and block.mended()
        for call in walk(*block.tree.statements) if may_add else ():
            if isinstance(call, ast.Call) and dotted_name(call.func).startswith(f"{group}.add_"):
                yield from _added(module, call)


def _added(module: Module, call: ast.Call) -> Iterator[tuple[str, tuple[Module, str]]]:
    """By `add_command` or `add_typer`."""
    name = dotted_name(first_argument(call))
    word = next(map(_literal, call.args[1:]), _keywords(call).get("name"))
    if isinstance(added := _defined(module, name), Function):
        for decorator in _decorators(added.block, "command", "group"):
            usual = _command_name(added.block, decorator)
            yield word if isinstance(word, str) else usual, (added.module, added.block.name)
    elif isinstance(word, str):
        first, _, attribute = name.partition(".")
        atom = (module.globals(NO_STORES)(first) or UNKNOWN).only()
        if isinstance(atom, Imported) and atom.name and attribute:
            atom = module.project.exported(atom.path, atom.name).only()
        if isinstance(atom, Imported):
            module, name = module.project.imported(atom.path), atom.name or attribute
        yield word, (module, name)


def _of_hydra(module: Module, block: Block, decorator: ast.Call, words: Sequence[str]) -> Names:
    keys = ("config_path", "config_name")
    given: dict[Any, Any] = dict(
        zip(keys, map(_literal, decorator.args), strict=False)
    ) | _keywords(decorator)
    path, name = (given.get(key) or "" for key in keys)
    first = first_parameter(block.definition) if block.definition else None
    if not (first and isinstance(path, str) and isinstance(name, str)):
        return {}
    return {first.arg: composed(module.project, module.path.parent, path, name, words)}


def _decorators(block: Block, *names: str) -> list[ast.Call]:
    written = block.definition.decorator_list if block.is_decorated and block.definition else []
    calls = (each if isinstance(each, ast.Call) else ast.Call(each, [], []) for each in written)
    return [each for each in calls if last_name(each.func) in names]


def _command_name(block: Block, decorator: ast.Call) -> str:
    given = next(map(_literal, decorator.args), None) or _keywords(decorator).get("name")
    return given if isinstance(given, str) else block.name.replace("_", "-")


def _called(
    module: Module, launch: Launch, block: Block, words: Sequence[str]
) -> Iterator[tuple[Function, Names]]:
    if definition := block.definition:
        declared = _decorators(block, "option", "argument")
        options = [*filter(None, map(_of_click, declared))] or [*_of_signature(module, definition)]
        parser = launch.parsers.setdefault(block, Parser({each.names: each for each in options}))
        launch.use(parser)
        function = Function(module, block).unbound()
        found = parsed(parser, [*_from_variables(launch, options), *words])
        given = [Given(value, name) for name, value in (found or {}).items()]
        names = bind(function, definition, given)
        yield function, {} if found is None else names | {COMPLETE: NONE}


def _from_variables(launch: Launch, options: list[Option]) -> Iterator[str]:
    """The words that `envvar` stands for. Those of the command come later, and so win."""
    for option in options:
        flag, text = (
            max(option.names, key=len),
            next(filter(None, map(launch.variable, option.variables)), ""),
        )
        if text and flag.startswith("-") and "action" not in option.settings:
            yield f"{flag}={text}"
        elif text and flag.startswith("-") and converter("a bool")(text):
            yield flag


def _variables(given: dict[str | None, Any]) -> tuple[str, ...]:
    named = given.get("envvar")
    return tuple(
        e for e in (named if isinstance(named, list | tuple) else [named]) if isinstance(e, str)
    )


def _of_click(decorator: ast.Call) -> Option | None:
    words = [each for each in map(_literal, decorator.args) if isinstance(each, str) and each]
    flags = [each.partition("/")[0].strip() for each in words if each.startswith("-")]
    given, name = _keywords(decorator), next((each for each in words if each[0] != "-"), None)
    if not flags:
        return Option((name.lower(),), {"type": converter("str")}) if name else None
    settings: dict[str, Any] = {"dest": name} if name else {}
    kind = next((each.value for each in decorator.keywords if each.arg == "type"), None)
    if "flag_value" in given:
        default = given["flag_value"] if given.get("default") else SUPPRESS
        settings |= {"action": "store_const", "const": given["flag_value"], "default": default}
    elif given.get("multiple") is True:
        many = {**_typed(kind, None), "action": "append", "default": []}
        settings |= {"default": UNKNOWN, "type": converter("")} if given.get("default") else many
    elif given.get("is_flag") is True or any("/" in each for each in words):
        settings |= {"action": BooleanOptionalAction, "default": given.get("default", False)}
    else:
        if isinstance(kind, ast.Call) and last_name(kind.func) == "Choice" and kind.args:
            settings["choices"], kind = _literal(kind.args[0]), None
        elif isinstance(kind, ast.Call) and last_name(kind.func) in ("IntRange", "FloatRange"):
            kind = ast.Name(last_name(kind.func).removesuffix("Range").lower())
        settings |= _typed(kind, given.get("default"))
    return Option(tuple(flags), settings, _variables(given))


def _of_signature(module: Module, definition: ast.FunctionDef) -> Iterator[Option]:
    for parameter, written in parameters_of(definition):
        parts = walk(*filter(None, (written, parameter.annotation)))
        calls = [each for each in parts if isinstance(each, ast.Call)]
        call = next(
            (each for each in calls if last_name(each.func) in ("Option", "Argument")), None
        )
        texts = [_literal(each) for each in call.args] if call else []
        flags = [
            each.partition("/")[0] for each in texts if isinstance(each, str) and each[:1] == "-"
        ]
        default = next(iter(texts), None) if written is call else _literal(written)
        if (name := parameter.arg) == "self":
            continue
        kind = _plain_type(module, parameter.annotation)
        if last_name(call.func) == "Argument" if call else written is None:
            yield Option((name,), _typed(kind, UNKNOWN if written is None else default))
            continue
        names = tuple(flags or dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]))
        switch = {"action": BooleanOptionalAction, "default": default}
        settings = switch if isinstance(default, bool) else _typed(kind, default)
        if default is UNKNOWN and written is not call:
            settings["default"] = SUPPRESS  # The function's own is then evaluated.
        yield Option(names, {"dest": name, **settings}, _variables(_keywords(call) if call else {}))


def _plain_type(module: Module, kind: ast.expr | None) -> ast.expr | None:
    """Without `Annotated` and `Optional`. An enum's members stand for their strings."""
    match kind:
        case ast.Subscript(outer, inner) if last_name(outer) in ("Annotated", "Optional"):
            return _plain_type(module, inner.elts[0] if isinstance(inner, ast.Tuple) else inner)
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return _plain_type(module, inner)
    own = _defined(module, dotted_name(kind)) if isinstance(kind, ast.Name) else None
    return ast.Name("str") if isinstance(own, Class) and objects.is_enum(own) else kind


def _typed(kind: ast.expr | None, default: object) -> dict[str, Any]:
    name = last_name(kind) if isinstance(kind, ast.Name) else type(default).__name__
    name = "str" if default is None and kind is None else "a bool" if name == "bool" else name
    return {"type": converter(name), "default": default}


def _keywords(call: ast.Call) -> dict[str | None, Any]:
    return {each.arg: _literal(each.value) for each in call.keywords}


def _literal(node: ast.expr | None) -> Any:
    try:
        found = ast.literal_eval(node) if node else UNKNOWN
    except (ValueError, TypeError, RecursionError):
        return UNKNOWN
    return found if isinstance(found, str | int | float | list | tuple | None) else UNKNOWN
