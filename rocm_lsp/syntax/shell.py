"""Reads shell, be it a script, a `RUN` step, a notebook's `!` line or a `subprocess` string."""

from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.readers.shell_tree import Script, Simple, Word
from rocm_lsp.text.patterns import regex

MOST_PIPES = 4000
"""The grammar's time grows with the square of a broken pipeline's length."""

_PLAIN_COMMAND = regex(r" *[\w./\ufffc-]+(?: [ \w./:,=+@%\ufffc-]*)?")
_KEYWORDS = ("export", "local", "declare", "readonly", "typeset", "if", "for", "while", "case")


def read_shell(source: Excerpt) -> Script:
    source = source.with_line_feeds()
    if _PLAIN_COMMAND.fullmatch(source.text) and source.text.split()[0] not in _KEYWORDS:
        # Most of what Python code runs is this plain, and need not wait for the grammar to load.
        return Script([command_of(source.fields(), in_shell=True)])
    if source.text.count("|") - 2 * source.text.count("||") > MOST_PIPES:
        reason = f"it has more than {MOST_PIPES:,} pipes"
        return Script(faults=[Fault(reason, source.span, past_limit=True)])
    from rocm_lsp.syntax.readers.shell_grammar import ScriptReader

    try:
        return ScriptReader(source).read()
    except Fault as fault:
        unread = Fault(fault.reason, source.span, past_limit=True)
        return Script(faults=[unread])


def command_of(words: list[Excerpt], *, in_shell: bool = False) -> Simple:
    """A command whose words need no expanding."""
    span = words[0].span._replace(end=words[-1].span.end)
    return Simple([], [Word([word], word.span) for word in words], span, in_shell=in_shell)
