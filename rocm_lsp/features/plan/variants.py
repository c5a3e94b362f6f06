"""The runs that differ from one by a single option or variable."""

from argparse import BooleanOptionalAction
from collections.abc import Iterator

from rocm_lsp.semantics.domain.launches import Launch, Parser, Program
from rocm_lsp.semantics.models.command_lines import parsed
from rocm_lsp.text.patterns import regex

MOST_LIKELY = 8
MOST_OTHERS = 2
"""Of the options whose name is in no test on the way, since a value may travel under another."""

Variant = tuple[str, Program]
"""With the words that tell of the change."""

_NAME = regex(r"^(?:no )?-*([^ =]*)")
_NO_SWITCH = regex(
    r"RANK|WORLD|VISIBLE|(?:^|_)(?:DIR|PATH|HOME|FILE|KEY|TOKEN|URL|ADDR|PORT|NAME|ID|USERPROFILE)$"
)


def variants(
    launch: Launch, program: Program, named: set[str], deciding: set[str]
) -> list[Variant]:
    """Of variables, only the named ones are tried. Those with a deciding word come first."""
    likely, others = list[Variant](), list[Variant]()
    for variant in _variants(launch, program, named):
        name = _NAME.findall(variant[0])[0].replace("-", "_")
        is_likely = name in deciding or name.removeprefix("no_") in deciding
        (likely if is_likely else others).append(variant)
    return [*likely[:MOST_LIKELY], *others[:MOST_OTHERS]]


def _variants(launch: Launch, program: Program, named: set[str]) -> Iterator[Variant]:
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
    for names, settings, _ in parser.options.values():
        flag, action = max(names, key=len), settings.get("action")
        if flag.startswith("-") and action in ("store_true", "store_false", BooleanOptionalAction):
            yield (flag,)
            yield from [(f"--no-{flag[2:]}",)] * (action is BooleanOptionalAction)
        elif flag.startswith("-") and isinstance(choices := settings.get("choices"), list | tuple):
            yield from ((flag, str(choice)) for choice in choices[:6])
