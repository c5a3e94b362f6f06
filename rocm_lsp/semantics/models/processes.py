"""Programs and shared libraries that the code asks the machine for."""

import shlex
from contextlib import suppress
from functools import lru_cache, partial

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.knowledge.words import has_gpu_word
from rocm_lsp.semantics.domain import facts
from rocm_lsp.semantics.domain.events import Argument, Call, Command
from rocm_lsp.semantics.domain.frames import Frame, catches
from rocm_lsp.semantics.domain.guesses import assume
from rocm_lsp.semantics.domain.launches import Spawned
from rocm_lsp.semantics.domain.values import (
    HOLE,
    UNKNOWN,
    Axis,
    Const,
    Ref,
    Seq,
    Unknown,
    Value,
    choice,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.domain.worlds import EVERYWHERE, Mask, union
from rocm_lsp.semantics.models.registry import in_launch, register
from rocm_lsp.semantics.python import launched, run_inputs, strings
from rocm_lsp.semantics.python.conditions import truthiness
from rocm_lsp.semantics.shell.programs import runs_others, tool
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.text.patterns import regex

_ALWAYS_SHELL = (
    "os.system",
    "os.popen",
    "subprocess.getoutput",
    "subprocess.getstatusoutput",
    "asyncio.create_subprocess_shell",
)
_GIVE_STATUS = ("os.system", "subprocess.call")
_NOT_FOUND = 127
_LOOK_FOR_PROGRAMS = ("which", "where")
_HIP_RUNTIME = Ref("ctypes.CDLL(hip)")
LOADERS = ("ctypes.CDLL", "ctypes.cdll.LoadLibrary", "ctypes.PyDLL")
_LIBRARY = regex(r"(?:^|/)lib([\w-]+)\.so[^/]*$")


def run(frame: Frame, call: Call) -> Value | None:
    if (argument := call.argument(0, "args")) is None:
        return None
    if call.callee == "asyncio.create_subprocess_exec":
        given = (each.value for each in call.arguments if not each.keyword)
        argument = Argument(argument.node, sequence(list, given))
    if frame.evaluation.launch and (text := _as_command(frame, argument.value)):
        launched.note(frame, Spawned(call.node, text))
    through_shell = call.callee in _ALWAYS_SHELL or _uses_shell(call, argument.value)
    if wrapped := _behind_wrapper(frame, argument.value):
        argument, through_shell = Argument(argument.node, wrapped), True
    checked = "check_" in call.callee or _is_set(call, "check")
    _fail_for_unfound_program(frame, call, argument.value)
    result = UNKNOWN
    for mask, words, optional, sets_status in _command_lines(
        argument.value, frame.reach, frame.worlds.amd
    ):
        entry = tool(words[0])
        missing = entry is not None and entry.verdict is Verdict.BREAKS
        raises = (checked and sets_status) or (missing and not through_shell and not optional)
        if not optional:
            frame.emit(Command(call.node, words, argument.value, raises), mask)
        if entry is None:
            continue
        origins = frame.origin(entry.name, Axis.VENDOR, call.node)
        if not raises and entry.fails_on == "wsl" and call.callee in _GIVE_STATUS:
            working = frame.worlds.amd & ~facts.failing_worlds(entry, frame.worlds)
            statuses = ((working, Const(0)), (~working, Const(_NOT_FOUND)))
            result = Value(statuses, origins)
        elif not raises:
            result = unknown(Axis.VENDOR)
        elif missing:
            exception = "CalledProcessError" if through_shell or optional else "FileNotFoundError"
            frame.fail(call.node, exception, mask & frame.worlds.amd, entry, [argument.value])
        elif entry.fails_on == "wsl":
            # Under WSL the tool may be missing or may fail; handling either shows forethought.
            absent = not through_shell and catches(frame.caught(), "FileNotFoundError")
            exception = "FileNotFoundError" if absent else "CalledProcessError"
            failing = mask & facts.failing_worlds(entry, frame.worlds)
            frame.fail(call.node, exception, failing, entry, [argument.value])
    return result


def _become(frame: Frame, call: Call) -> Value | None:
    """`os.execv` and its like, whose second argument is the whole command."""
    if call.arguments[1:] and (text := _as_command(frame, call.arguments[1].value)):
        launched.note(frame, Spawned(call.node, text))
    return None


def _run_as_main(frame: Frame, call: Call) -> Value | None:
    if call.arguments and (launch := frame.evaluation.launch):
        start = ["python", *["-m"] * call.callee.endswith("module")]
        words = [*start, _as_command(frame, call.arguments[0].value), *launch.program.arguments]
        launched.note(frame, Spawned(call.node, shlex.join(words)))
    return None


def _behind_wrapper(frame: Frame, command: Value) -> Value | None:
    """A list that starts with `sudo`, `bash -c` or their like, as a line for the shell."""
    listed = command.only()
    first = listed.items[0].only() if isinstance(listed, Seq) and listed.items else None
    if isinstance(first, Const) and runs_others(str(first.value)):
        if has_gpu_word(line := _as_command(frame, command)):
            return just(Const(line, site=first.site))
    return None


def _as_command(frame: Frame, value: Value) -> str:
    text = partial(run_inputs.known_text, frame)
    atom = value.only(frame.worlds.amd)
    return shlex.join(map(text, atom.items)) if isinstance(atom, Seq) else text(value)


def _fail_for_unfound_program(frame: Frame, call: Call, command: Value) -> None:
    """`[shutil.which("nvidia-smi"), ...]` starts with None."""
    for mask, atom in command.alternatives:
        if isinstance(atom, Seq) and atom.items:
            program = atom.items[0]
            unfound = union(m for m, each in program.alternatives if each == Const(None))
            entry = next(filter(None, (tool(origin.name) for origin in program.origins)), None)
            if entry:
                frame.fail(call.node, "TypeError", mask & unfound, entry, [command])


def _join(frame: Frame, call: Call) -> Value | None:
    line = _as_command(frame, call.arguments[0].value) if call.arguments else HOLE
    given = frame.strings_passed_in(call.operands())
    return just(Const(line, HOLE in line, made_from=given)) if has_gpu_word(line) else None


def _split(_: Frame, call: Call) -> Value | None:
    with suppress(ValueError):
        return strings.words_in(call.arguments[0].value, shlex.split) if call.arguments else None
    return None


def which(frame: Frame, call: Call) -> Value | None:
    name = _sought(frame, call, "cmd")
    return _found(frame, call, tool(name), name) if name else None


def find_library(frame: Frame, call: Call) -> Value | None:
    name = _sought(frame, call, "name")
    found = _found(frame, call, entry := catalogue().get(Kind.LIBRARY, name), f"lib{name}.so")
    if not (found and entry and entry.verdict is Verdict.BREAKS):
        return found
    # What NVIDIA finds keeps the place of the name, so that its loading can be traced.
    site = next(atom.site for _, _, atom in call.arguments[0].value.strings())
    path = just(Const(f"lib{name}.so", site=site))
    return join([(EVERYWHERE, found), (frame.worlds.nvidia, path)])


def _sought(frame: Frame, call: Call, keyword: str) -> str:
    """Empty unless it is one known name."""
    argument = call.argument(0, keyword)
    names = [text for _, text, _ in argument.value.strings(frame.reach)] if argument else []
    return names[0] if len(names) == 1 else ""


def _found(frame: Frame, call: Call, entry: Entry | None, path: str) -> Value | None:
    if entry is None:
        return None
    if entry.verdict is Verdict.BREAKS:
        return facts.presence(frame, call.node, entry, None)
    return assume(frame, call.node, entry.name, path)


def load_library(frame: Frame, call: Call) -> Value | None:
    argument, hip = call.argument(0, "name"), 0
    for mask, path, _ in argument.value.strings(frame.reach) if argument else ():
        found = _LIBRARY.search(path)
        entry = catalogue().get(Kind.LIBRARY, found[1]) if found else None
        if argument and entry and entry.verdict is Verdict.BREAKS:
            frame.origin(entry.name, Axis.VENDOR, call.node)
            frame.fail(call.node, "OSError", mask & frame.worlds.amd, entry, [argument.value])
        elif entry and entry.name == "amdhip64":
            hip |= mask & frame.worlds.amd
    return choice([(hip, _HIP_RUNTIME), (~hip, Unknown())]) if hip else UNKNOWN


def _uses_shell(call: Call, command: Value) -> bool:
    """A helper that takes both lists and strings chooses the shell for a string."""
    shell = call.argument(None, "shell")
    may_be_set = shell and any(truthiness(each) is not False for each in shell.value.atoms())
    return _is_set(call, "shell") or bool(may_be_set and any(command.strings()))


def _is_set(call: Call, keyword: str) -> bool:
    argument = call.argument(None, keyword)
    return argument is not None and argument.value.only() == Const(True)


def _command_lines(
    value: Value, worlds: Mask, amd: Mask
) -> list[tuple[Mask, list[str], bool, bool]]:
    """Each command's worlds and words, whether it may fail, and whether it sets the status."""
    lines = [
        (mask, *command) for mask, text, _ in value.strings(worlds) for command in _in_shell(text)
    ]
    for mask, atom in value.alternatives:
        if isinstance(atom, Seq) and atom.items and mask & worlds:
            programs = [(within, text) for within, text, _ in atom.items[0].strings(mask)]
            for within, program in programs or [(mask, HOLE)]:
                # A word that may be several things on the target counts as all of them.
                options = ([t for _, t, _ in item.strings(within & amd)] for item in atom.items[1:])
                rest = [word for words in options for word in words or [HOLE]]
                if program in _LOOK_FOR_PROGRAMS and rest and tool(rest[0]):
                    lines.append((within, rest[:1], True, True))
                else:
                    lines.append((within, [*(program.split() or [HOLE]), *rest], False, True))
    return lines


@lru_cache(256)
def _in_shell(line: str) -> list[tuple[list[str], bool, bool]]:
    """The commands that the target runs. Looking for a program is an optional run of it."""
    if not has_gpu_word(line) and "install" not in line and " add " not in line:
        return []
    from rocm_lsp.semantics.shell.records import Place, Run
    from rocm_lsp.semantics.shell.runner import Runner

    runner = Runner(line)
    with suppress(Fault):
        runner.script(Excerpt.at(line), Place(final=True))
    return [
        ([run.tool.name], True, run.place.final and not run.place.tested)
        if run.tool and (run.only_looks or run.place.tested)
        else ([word.text for word in run.words], False, run.place.final)
        for run in runner.steps
        if isinstance(run, Run)
    ]


register(
    run,
    "subprocess.run",
    "subprocess.call",
    "subprocess.check_call",
    "subprocess.check_output",
    "subprocess.Popen",
    "asyncio.create_subprocess_exec",
    "os.execvp",
    *_ALWAYS_SHELL,
)
register(in_launch(_become), "os.execv", "os.execve", "os.execvpe")
register(_run_as_main, "runpy.run_path", "runpy.run_module")
register(_join, "shlex.join")
register(_split, "shlex.split")
register(which, "shutil.which", "distutils.spawn.find_executable")
register(load_library, *LOADERS)
register(find_library, "ctypes.util.find_library")
