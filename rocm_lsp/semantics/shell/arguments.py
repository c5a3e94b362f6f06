"""How a script takes its arguments apart, with `shift` and `getopts`."""

from getopt import GetoptError, getopt

from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.shell.expansion import Expander, fields, given_words, with_arguments
from rocm_lsp.semantics.shell.records import NOWHERE, UNKNOWN_TEXT, Status, Text
from rocm_lsp.syntax.readers.excerpts import Excerpt

_OPTIONS_READ = "<options read>"
"""`OPTIND` would not tell, since one word can hold several."""


def progress(shell: Expander) -> tuple[str, ...]:
    """It changes as arguments are used up."""
    return tuple(shell.variables.get(name, UNKNOWN_TEXT).text for name in ("@", _OPTIONS_READ))


def shift(shell: Expander, count: str, *, is_conditional: bool) -> None:
    rest = shell.variables.get("@")
    words = fields([rest], 0) if rest and shell.is_closed else []
    if words and (is_conditional or not count.isdigit()):
        words = [Excerpt.standing_for(HOLE, NOWHERE)] * 10
    shell.variables = with_arguments(shell.variables, words[int(count) if count.isdigit() else 1 :])


def read_option(shell: Expander, letters: str, name: str) -> Status:
    words, done = given_words(shell.variables), shell.variables.get(_OPTIONS_READ, Text.of("0"))
    shell.assign(name, UNKNOWN_TEXT)
    shell.assign("OPTARG", UNKNOWN_TEXT)
    if not shell.is_closed or words is None or done.known is None:
        return Status()
    try:
        options, rest = getopt([word.text for word in words], letters.lstrip(":"))
    except GetoptError:
        return Status()
    if (count := int(done.known)) >= len(options):
        shell.assign("OPTIND", Text.of(str(len(words) - len(rest) + 1)))
        return Status(False)
    flag, value = options[count]
    shell.assign(name, Text.of(flag[1:]))
    shell.assign("OPTARG", Text.of(value))
    shell.assign(_OPTIONS_READ, Text.of(str(count + 1)))
    return Status(True)
