"""Changes nothing but comments and line ends."""

import io
import tokenize

from .sources import MISLEADING, sources_of


def comment_each_line(files, random):
    changed = {}
    for path, source in sources_of(files).items():
        tokens = [*tokenize.generate_tokens(io.StringIO(source.text).readline)]
        ends = {each.start[0] for each in tokens if each.type in (tokenize.NEWLINE, tokenize.NL)}
        ends -= {each.start[0] for each in tokens if each.type == tokenize.COMMENT}
        changed[path] = "\n".join(
            f"{line}  # {random.choice(MISLEADING)}" if row in ends and line.strip() else line
            for row, line in enumerate(source.text.split("\n"), 1)
        )
    return changed


def save_with_crlf(files, _):
    return {path: source.text.replace("\n", "\r\n") for path, source in sources_of(files).items()}
