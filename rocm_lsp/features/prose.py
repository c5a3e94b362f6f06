"""Turns entries and rules into Markdown, and that into plain text."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from rocm_lsp.knowledge.entries import Entry, Verdict
from rocm_lsp.rules.model import Rule
from rocm_lsp.text.patterns import regex
from rocm_lsp.text.secrets import without_secrets

_MARKUP = regex(r"`([^`]*)`|\*\*(.+?)\*\*|\[[^\]`]*\]\((https://[^)]*)\)")
_HEADINGS = {
    Verdict.WORKS: "Works on ROCm",
    Verdict.ADVICE: "Works on ROCm, with a catch",
    Verdict.DIFFERS: "Differs on ROCm",
    Verdict.BREAKS: "Breaks on ROCm",
    Verdict.DEPRECATED: "Deprecated on every vendor",
    Verdict.UNVERIFIED: "Not verified on ROCm",
}


def describe(entry: Entry, for_target: str = "") -> str:
    """What is said of the user's own GPUs takes the place of the details."""
    message = entry.message
    if entry.verdict is Verdict.WORKS:
        message = message.replace(" on ROCm.", ".", 1)  # The heading says so.
    paragraphs = [f"**{_HEADINGS[entry.verdict]}.** {message}", for_target or entry.detail]
    return "\n\n".join(filter(None, [*paragraphs, source_links(entry.sources)]))


def summary(rule: Rule) -> str:
    return " ".join(rule.explanation.partition("\n\n")[0].split())


def source_links(sources: Sequence[str]) -> str:
    links = ", ".join(f"[{_label(url)}]({url})" for url in sources)
    return links and f"Source{'s' * (len(sources) > 1)}: {links}"


def code_span(code: str, longest: int = 80) -> str:
    """The user's code as Markdown that shows it and does nothing else."""
    text = "".join(char if char.isprintable() else "?" for char in " ".join(code.split()))
    text = without_secrets(text).replace("`", "'")
    return f"`{text if len(text) <= longest else text[: longest - 1] + '…'}`"


def plain(markdown: str) -> str:
    text = re.sub(
        r"(?ms)^```\w*\n(.*?)\n```", lambda code: re.sub(r"(?m)^", "    ", code[1]), markdown
    )
    return _MARKUP.sub(lambda found: found[found.lastindex or 0], text)


def _label(url: str) -> str:
    address = urlsplit(url)
    parts = [part for part in address.path.split("/") if part]
    if address.netloc != "github.com":
        page = parts[-1].removesuffix(".html") if parts else "index"
        return address.netloc if page == "index" else f"{address.netloc}: {page}"
    if parts[2:3] in (["pull"], ["issues"]):
        return f"{parts[1]} #{parts[3]}"
    return f"{parts[1]}: {'/'.join(parts[4:][-2:])}" if parts[4:] else "/".join(parts[:2])
