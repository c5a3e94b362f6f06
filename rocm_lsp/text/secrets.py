"""Finds the secrets in URLs and commands, since reports and logs travel further than code."""

import re
from collections.abc import Iterator

from rocm_lsp.text.edits import Edit, Span, apply_edits
from rocm_lsp.text.patterns import regex

# JSON may escape each slash, and a proxy's address needs no scheme.
_START = r"://|:\\/\\/|(?i:proxy)[\"']?[= ][\"']?(?=[^\s/:]{1,200}:[^\s/]{1,200}@)"
# One URL may stand in the query of another.
_URL = regex(rf"(?:{_START})(?=((?:[^\s$]{{1,999}}|\$\{{\{{[^}}\n]{{0,80}}\}}\}}|\$){{1,16}}))")
_UNQUOTED = regex(r"(?:[^\"'`<>\\]+|\\[/&?=#$!@])*")
_AUTHORITY = regex(r"[^/?#\\]*")
_HAS_PASSWORD = regex(r"[^/?#\[\"']*:(?!\d+(?:[/?#\"'\\]|$))")
_AT_HOST = regex(
    r"@(?=(?:[\w.-]{1,250}\.[a-z]{2,}|\d+(?:\.\d+){3}|localhost|[\w.-]{1,250}:\d+)(?![\w.@-]))",
    re.IGNORECASE,
)
_PLACEHOLDER = r"\$[A-Z_][A-Z\d_]*|\$?\{\w+\}|\$\{\{[^}]*\}\}|%s|\*+"
_NO_SECRET = regex(_PLACEHOLDER)
_PUBLIC_USER = regex(
    rf"git|(?:{_PLACEHOLDER})|(?:{_PLACEHOLDER}|__token__|oauth2|x-access-token|gitlab-ci-token)"
    rf":(?:{_PLACEHOLDER})"
)

_PATH = regex(r"[^?#]*")
_IN_PATH = regex(
    r"""(?:
        /(?:t|priv|tokens?|auth|key|api[-_]?key|secret)\\?/  # conda, packagecloud and others
      | ^dl\.cloudsmith\.io/(?!public/|basic/)
      | ^(?:pypi|repo|npm)\.fury\.io/(?=[^/]+/[^/])
      | /webhooks/\d+/
      | /bot(?=\d+:)
      | ;\w+=
    )(?P<named>[^/\\]+)
    | ^hooks\.slack\.com/\w+/(?P<hook>.+)
    | (?<=/)(?P<known>
        (?:gh[pousr]_|github_pat_|glpat-|hf_(?=[A-Za-z\d]{30})|pypi-Ag|eyJ)[\w.-]{8,}
      | [\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}(?![\w.-])
    )""",
    re.VERBOSE,
)
_SEGMENT = regex(r"(?<=/)[\w=+%-]{16,}(?![^/\\])")
_LONG_RUN = regex(r"[A-Za-z\d]{16,}")
_FORUM = regex(r"(?:discuss|forums?|community)\.")

_PARAMETER = regex(r"([?&#])(?:([\w.%\[\]-]+)=)?([^&#]+)")
_PUBLIC_PARAMETERS = frozenset(
    {
        *("egg", "subdirectory", "md5", "sha1", "sha256", "sha384", "sha512"),
        *("branch", "tag", "rev", "ref", "version", "raw", "download", "inline"),
    }
)
_PAGE = regex(r"\.(?:html?|md|rst|py|h|cu|cc|cpp)$")
_IN_COMMAND = regex(
    r"(\w*(?:key|token|secret|password)=|--[\w-]*(?:key|token|secret|password) +(?!-))"
    r"""(?!(?:true|false)(?![^\s,"']))(?:"[^"]*"|'[^']*'|\S+)""",
    re.IGNORECASE,
)


def public_command(command: str) -> str:
    """Also without the value of an option or a variable that is named like a secret."""
    return _IN_COMMAND.sub(r"\1***", without_secrets(command))


def without_secrets(text: str) -> str:
    """With stars in their place, so that columns stay."""
    stars = [Edit(span, "*" * (span.end - span.start)) for span in secrets_in(text)]
    return apply_edits(text, stars) if stars else text


def secrets_in(text: str) -> Iterator[Span]:
    """In order. What might be one counts, but for a variable that stands for one."""
    if "://" not in text and "@" not in text and ":\\/" not in text:
        return
    spans = (
        Span(found.end() + start, found.end() + end)
        for found in _URL.finditer(text)
        for start, end in _in_url(found[1])
        if not _NO_SECRET.fullmatch(found[1], start, end)
    )
    done = 0
    for start, end in sorted(spans):
        if end > done:
            yield Span(max(start, done), end)
            done = end


def _in_url(url: str) -> Iterator[tuple[int, int]]:
    """`url` starts after the scheme, and may run on past its closing quote."""
    host = _host_start(url.partition("://")[0])
    if host > 1 and not _PUBLIC_USER.fullmatch(url, 0, host - 1):
        yield 0, host - 1
    rest = _leading(_UNQUOTED, url[host:]).rstrip(".,;)]")
    path = _leading(_PATH, rest)
    yield from ((host + start, host + end) for start, end in _in_path(path))
    for parameter in _PARAMETER.finditer(rest, len(path)):
        mark, name, _ = parameter.groups()
        is_anchor = mark == "#" and not name and _PAGE.search(path)
        if name not in _PUBLIC_PARAMETERS and not is_anchor:
            yield host + parameter.start(3), host + parameter.end(3)


def _host_start(url: str) -> int:
    """A password may hold any character, and `@` also starts a git revision or a digest."""
    if not _HAS_PASSWORD.match(url):
        url = _leading(_UNQUOTED, url)
    authority = _leading(_AUTHORITY, url)
    is_sure = "@" in authority or _HAS_PASSWORD.match(url)
    if not is_sure and (not authority or ("." in authority and ":" not in authority)):
        return 0
    hosts = [found.end() for found in _AT_HOST.finditer(url)]
    # A later `@` past a whole host and its path is part of the query.
    if hosts and "@" in authority:
        hosts = [at for at in hosts if "?" not in url[hosts[0] : at].partition("/")[2]]
    return hosts[-1] if hosts else url.rfind("@") + 1 if is_sure else 0


def _in_path(path: str) -> list[tuple[int, int]]:
    if _FORUM.match(path):
        return []
    named = [found.span(found.lastgroup or 0) for found in _IN_PATH.finditer(path)]
    random = [
        segment.span()
        for segment in _SEGMENT.finditer(path)
        if any(map(_looks_random, _LONG_RUN.findall(segment[0])))
        and not any(start < segment.end() and segment.start() < end for start, end in named)
    ]
    return sorted([*named, *random])


def _looks_random(run: str) -> bool:
    return all(any(map(kind, run)) for kind in (str.isupper, str.islower, str.isdigit))


def _leading(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text)
    return found[0] if found else ""
