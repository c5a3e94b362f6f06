"""What one run of a program is given: its name, its arguments and its variables."""

import ast
from collections.abc import Iterator

from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.launches import (
    ARGUMENTS,
    Exported,
    Extent,
    Launch,
    Looked,
)
from rocm_lsp.semantics.domain.values import (
    HOLE,
    NONE,
    UNKNOWN,
    Class,
    Const,
    Seq,
    Unknown,
    Value,
    just,
    sequence,
)
from rocm_lsp.semantics.python import launched, objects
from rocm_lsp.syntax.nodes import dotted_name


def from_environment(
    frame: Frame, node: ast.AST, of: Class, given: list[Argument]
) -> Iterator[Argument]:
    """The fields of pydantic's settings that a variable fills."""
    launch = frame.evaluation.launch
    if not launch or "BaseSettings" not in objects.library_bases(of):
        return
    config = (of.module.member(of.block, "model_config") or UNKNOWN).only()
    prefix = dict(config.fields if isinstance(config, Unknown) else ()).get("env_prefix", UNKNOWN)
    start = next((text for _, text, _ in prefix.strings()), "")
    for name in objects.field_names(of):
        text = variable(frame, node, launch, just(Const(f"{start}{name}".upper())), NONE)
        if text is not NONE and all(each.keyword != name for each in given):
            is_text = any((of.module.member(of.block, name) or UNKNOWN).strings())
            yield Argument(node, text if is_text else UNKNOWN, name)


def module_name(frame: Frame, launch: Launch) -> Value:
    path = frame.module.path
    return just(Const("__main__" if launch.is_main(path) else path.stem))


def command_line(launch: Launch) -> Value:
    program = launch.program
    return sequence(list, map(text_value, (program.path.name, *program.arguments)))


def arguments(frame: Frame, node: ast.AST, launch: Launch) -> tuple[str, ...]:
    """What a parser is given."""
    launched.note(frame, Looked(node, ARGUMENTS))
    changed = launch.variable(ARGUMENTS)
    return launch.program.arguments if changed in (None, HOLE) else (*str(changed).split("\0")[1:],)


def note_arguments(frame: Frame, holder: ast.AST, value: Value) -> None:
    """As after `sys.argv.pop(1)`."""
    if dotted_name(holder) == "sys.argv" and isinstance(row := value.only(), Seq) and row.exact:
        words = "\0".join(known_text(frame, each) for each in row.items)
        launched.note(frame, Exported(holder, ARGUMENTS, words, Extent.ALWAYS))


def known_text(frame: Frame, value: Value) -> str:
    return value.text(frame.worlds.amd, HOLE)


def text_value(text: str) -> Value:
    return UNKNOWN if HOLE in text else just(Const(text))


def variable(frame: Frame, node: ast.AST, launch: Launch, key: Value, default: Value) -> Value:
    name = atom.value if isinstance(atom := key.only(), Const) else None
    if not isinstance(name, str) or not name.isidentifier():
        return UNKNOWN
    launched.note(frame, Looked(node, name))
    return default if (text := launch.variable(name)) is None else text_value(text)


def export(frame: Frame, node: ast.AST, key: Value, value: Value, extent: Extent) -> None:
    around = frame.block.tree.ancestors(node) if extent is Extent.ALWAYS else ()
    if any(isinstance(each, ast.ExceptHandler) for each in around):
        extent = Extent.IF_UNSET  # It is what the handler of a `KeyError` is for.
    if HOLE not in (name := known_text(frame, key)):
        launched.note(frame, Exported(node, name, known_text(frame, value), extent))
