"""The runs that differ from one by a single option or variable."""

import re
from argparse import BooleanOptionalAction
from collections.abc import Iterator

from rocm_lsp.semantics.domain.launches import Launch, Parser, Program
from rocm_lsp.semantics.models.command_lines import parsed

_NO_SWITCH = re.compile(
    r"RANK|WORLD|(?:^|_)(?:DIR|PATH|HOME|FILE|KEY|TOKEN|URL|ADDR|PORT|NAME|ID|USERPROFILE)$"
)


def variants(launch: Launch, program: Program, named: set[str]) -> Iterator[tuple[str, Program]]:
    """Each with the words that tell of the change. Of variables, only the named ones are tried."""
    for parser in [*launch.parsers_used.get(program.path, ())]:
        seen = [parsed(parser, program.arguments)]
        for label, words in _changed(parser, program.arguments):
            if (options := parsed(parser, words)) not in seen or not options:
                seen.append(options)
                yield label, program._replace(arguments=words)
    given = dict(program.variables)
    for name in sorted(launch.variables_read & named):
        if not _NO_SWITCH.search(name):
            value = "0" if given.get(name, "0") != "0" else "1"
            yield f"{name}={value}", program._replace(variables=(*(given | {name: value}).items(),))


def _changed(parser: Parser, words: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for option in _options_of(parser):
        if option[0] not in words or len(option) > 1:
            yield " ".join(option), (*words, *option)
        else:
            yield f"no {option[0]}", tuple(word for word in words if word != option[0])


def _options_of(parser: Parser) -> Iterator[tuple[str, ...]]:
    """Those that choose between few things."""
    for names, settings in parser.options.values():
        flag, action = max(names, key=len), settings.get("action")
        if flag.startswith("-") and action in ("store_true", "store_false", BooleanOptionalAction):
            yield (flag,)
            yield from [(f"--no-{flag[2:]}",)] * (action is BooleanOptionalAction)
        elif flag.startswith("-") and isinstance(choices := settings.get("choices"), list | tuple):
            yield from ((flag, str(choice)) for choice in choices[:6])
