"""Unified diffs that `patch -p0` can apply, whatever the file's encoding and line ends."""

import io
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from rocm_lsp.cli.terminal import printable
from rocm_lsp.text.differences import Difference, differences
from rocm_lsp.text.secrets import without_secrets

_CONTEXT = 3
_NOT_TO_APPLY = "only shown, as a line that changes has a secret in a URL. Use --fix."
_NO_CONTEXT = "a line with a secret in a URL is left out, so `git apply` needs --unidiff-zero."


def patch(path: Path, old: bytes, new: bytes) -> bytes:
    """A line with a secret is never context. If one changes, the whole diff becomes a comment,
    since half of a fix may be worse than none."""
    name = os.fsencode(path.as_posix())
    if b" " in name:
        # A tab tells `patch` where such a name ends.
        name += b"\t"
    # Unlike `splitlines`, this breaks only at LF, as `patch` does.
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    lines = [b"--- " + name + b"\n", b"+++ " + name + b"\n"]
    remark = ""
    for group in _groups(before, _changes(before, after)):
        above, below = _context(before, group[0].old.start, group[-1].old.stop)
        lines += _hunk(before, after, group, above, below)
        if not below and group[-1].old.stop < len(before):
            remark = _NO_CONTEXT
    if any(map(_has_secret, lines[2:])):
        remark = _NOT_TO_APPLY
        lines = [b"# " + _starred(line).encode(errors="surrogateescape") for line in lines]
    heading = f"# {printable(path.as_posix())}: {remark}\n" if remark else ""
    return heading.encode() + b"".join(lines) if len(lines) > 2 else b""


def _changes(before: list[bytes], after: list[bytes]) -> list[Difference]:
    """Where the lines with secrets all stay, none of them is taken to have moved."""
    old, new = (
        [row for row, line in enumerate(lines) if _has_secret(line)] for lines in (before, after)
    )
    if [before[row] for row in old] != [after[row] for row in new]:
        return differences(before, after)
    ends = [(0, 0), *zip(old, new, strict=True), (len(before), len(after))]
    return [
        change.shifted(top, new_top)
        for (top, new_top), (bottom, new_bottom) in pairwise(ends)
        for change in differences(before[top:bottom], after[new_top:new_bottom])
    ]


def _groups(before: list[bytes], changes: list[Difference]) -> Iterator[list[Difference]]:
    group: list[Difference] = []
    for change in changes:
        if group:
            between = before[group[-1].old.stop : change.old.start]
            if len(between) > 2 * _CONTEXT or any(map(_has_secret, between)):
                yield group
                group = []
        group.append(change)
    if group:
        yield group


def _context(before: list[bytes], start: int, stop: int) -> tuple[int, int]:
    """How many lines to show above and below."""
    above, below = (
        next((count for count, line in enumerate(lines) if _has_secret(line)), len(lines))
        for lines in (
            before[max(start - _CONTEXT, 0) : start][::-1],
            before[stop : stop + _CONTEXT],
        )
    )
    # `patch` takes less below than above to mean the end of the file.
    return above if stop + below == len(before) else min(above, below), below


def _hunk(
    before: list[bytes], after: list[bytes], group: list[Difference], above: int, below: int
) -> Iterator[bytes]:
    first, last = group[0], group[-1]
    old = _extent(first.old.start - above, last.old.stop + below)
    new = _extent(first.new.start - above, last.new.stop + below)
    yield f"@@ -{old} +{new} @@\n".encode()
    done = first.old.start - above
    for removed, added in group:
        yield from _marked(b" ", before[done : removed.start])
        yield from _marked(b"-", before[removed])
        yield from _marked(b"+", after[added])
        done = removed.stop
    yield from _marked(b" ", before[done : done + below])


def _extent(start: int, stop: int) -> str:
    return f"{start + 1}" if stop - start == 1 else f"{start + (stop > start)},{stop - start}"


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line.removesuffix(b"\n") + b"\n"
        if not line.endswith(b"\n"):
            yield b"\\ No newline at end of file\n"


def _has_secret(line: bytes) -> bool:
    return _starred(line) != _readable(line)


def _starred(line: bytes) -> str:
    return without_secrets(_readable(line))


def _readable(line: bytes) -> str:
    """Without its null bytes, a URL in UTF-16 reads as in UTF-8."""
    return line.replace(b"\0", b"").decode(errors="surrogateescape")
