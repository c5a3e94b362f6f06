"""ROC0xx: code that could not be analysed."""

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.definition import register

SYNTAX_ERROR = register(
    "ROC001",
    "syntax-error",
    Verdict.UNCHECKED,
    """A line of code that may matter on ROCm does not parse, so it was not checked.

    In Python, the rest is checked as though the line were not there, but the function or statement
    that holds it gets no fix. Editors leave syntax errors to your Python server.
    """,
)
LIMIT = register(
    "ROC002",
    "past-limit",
    Verdict.UNCHECKED,
    """Code that may matter on ROCm is too long or too deeply nested to be checked.

    The message names the limit. Split the code up, or exclude the file if it is generated.
    """,
)
UNREADABLE = register(
    "ROC003",
    "unreadable-file",
    Verdict.UNCHECKED,
    """A file could not be read or decoded, so it was not checked.

    Python source is UTF-8 unless its first lines declare another encoding.
    """,
)
UNUSED_SUPPRESSION = register(
    "ROC004",
    "unused-suppression",
    Verdict.ADVICE,
    """A suppression comment silences nothing, and would hide the next real finding on its line.

    It is judged against every rule, selected or not, for the GPUs and platforms in force. It is
    not reported in a file of which more than single lines could not be checked. To keep one, add
    `ROC004` to its list. The fix removes it and keeps any other words of the comment.
    """,
)
