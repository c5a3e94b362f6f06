"""The commands and their options."""

import os
import shutil
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from rocm_lsp.cli.formats import FORMATS
from rocm_lsp.text.secrets import without_secrets

_LIST_SETTINGS = {
    "select": ("RULES", "report only these codes, code prefixes or rule names"),
    "ignore": ("RULES", "leave out these rules"),
    "exclude": ("PATTERNS", "skip the paths that match these gitignore patterns"),
    "fail-on": ("VERDICTS", "exit with 1 only for: breaks, differs, deprecated, unchecked"),
    "gpus": ("GPUS", "the target GPUs, by gfx or product name"),
    "platforms": ("PLATFORMS", "the target platforms: linux, wsl, windows"),
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(without_secrets(message))


class _Version(Action):
    """To look the version up takes a tenth of a short run."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"rocm-lsp {version('rocm-lsp')}")
        parser.exit()


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = _Parser(
        prog="rocm-lsp", description="Find what stops PyTorch code from running on AMD GPUs."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    check = commands.add_parser("check", help="check files and folders", allow_abbrev=False)
    _add_check_options(check)

    plan = commands.add_parser(
        "plan",
        help="say whether a project's commands run, and how to install it",
        allow_abbrev=False,
    )
    _add_plan_options(plan)
    explain = commands.add_parser("explain", help="explain a rule, an API or an error")
    explain.add_argument(
        "words",
        nargs="*",
        metavar="CODE|NAME|TEXT",
        help="ROC101, torch.version.hip or an error's text; default: a log on standard input",
    )

    doctor = commands.add_parser("doctor", help="describe this machine's torch, GPUs and settings")
    _add_python_option(doctor.add_argument)

    commands.add_parser("clean", help="empty the cache")
    server = commands.add_parser("server", help="run the language server")
    server.add_argument("--stdio", action="store_true", help="the only transport, and the default")

    for each in (check, plan, server):
        each.add_argument("--no-cache", action="store_true", help="use and keep no results on disk")
    arguments = parser.parse_args(argv)
    if arguments.command == "check":
        arguments.stdin = "-" in arguments.paths or arguments.stdin_filename is not None
        if arguments.stdin and arguments.paths not in ([], ["-"]):
            check.error("give either paths or standard input, not both")
        if arguments.diff and not FORMATS[arguments.output_format].for_people:
            check.error(f"--diff prints a patch, so it cannot print {arguments.output_format}")
        if arguments.statistics and not FORMATS[arguments.output_format].statistics:
            check.error(f"--statistics prints text or json, not {arguments.output_format}")
        if arguments.update_baseline and not arguments.baseline:
            check.error("--update-baseline needs --baseline")
        if arguments.add_ignores and arguments.fix:
            check.error("run --fix first, and then --add-ignores for what is left")
    return arguments


def settings_table(arguments: Namespace) -> dict[str, object]:
    """The options that override settings, as a configuration file would spell them."""
    keys = (*_LIST_SETTINGS, "min-torch", "interpreter")
    given = {key: getattr(arguments, key.replace("-", "_"), None) for key in keys}
    return {key: value for key, value in given.items() if value is not None}


def _add_check_options(check: ArgumentParser) -> None:
    add = check.add_argument
    add("paths", nargs="*", metavar="PATH", help="default: this folder; - reads standard input")
    add("--fix", action="store_true", help="apply the safe fixes")
    add("--diff", action="store_true", help="print the fixes as a patch and change nothing")
    add("--unsafe-fixes", action="store_true", help="include fixes that may change behaviour")
    add("--add-ignores", action="store_true", help="add a comment that silences each finding")
    add("--advice", action="store_true", help="show advice, and fix it under --fix")
    add("--output-format", choices=FORMATS, default="full", help="default: full")
    add("--statistics", action="store_true", help="only count the findings of each rule")
    add("--baseline", type=Path, metavar="FILE", help="leave out the problems that it lists")
    add("--update-baseline", action="store_true", help="first write today's problems to that file")
    add("--force-exclude", action="store_true", help="apply `exclude` to the paths given, too")
    add("--stdin-filename", type=Path, metavar="PATH", help="read standard input as this file")

    add = check.add_argument_group("settings (lists are separated by commas)").add_argument
    _add_lists(add, _LIST_SETTINGS)
    add("--min-torch", metavar="RELEASE", help="the oldest torch that fixes must work on")
    add("--isolated", action="store_true", help="ignore configuration files")
    _add_python_option(add)


def _add_plan_options(plan: ArgumentParser) -> None:
    add = plan.add_argument
    add("folder", nargs="?", default=".", metavar="FOLDER", help="default: this folder")
    text = "judge this in place of the commands that are found; may be repeated"
    add("--command", action="append", dest="commands", metavar="COMMAND", help=text)
    add("--output-format", choices=("text", "json", "markdown", "html"), default="text")
    _add_lists(add, ("gpus", "platforms", "select", "ignore"))
    add("--min-torch", metavar="RELEASE", help="the oldest torch that the project runs on")
    _add_python_option(add)


def _add_lists(add: Callable[..., object], keys: Iterable[str]) -> None:
    for key in keys:
        metavar, text = _LIST_SETTINGS[key]
        add(f"--{key}", action="extend", type=_comma_separated, metavar=metavar, help=text)


def _add_python_option(add: Callable[..., object]) -> None:
    text = "the interpreter or environment whose packages are read; it is never run"
    add("--python", dest="interpreter", type=_interpreter, metavar="PATH", help=text)


def _interpreter(name: str) -> str:
    found = name if os.path.lexists(name) else shutil.which(name)
    if not found:
        raise ArgumentTypeError(f"no such interpreter or folder: {name!r}")
    # Not resolved, because a virtual environment's interpreter is a link out of it.
    return str(Path(found).absolute())


def _comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
