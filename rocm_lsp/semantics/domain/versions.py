"""Stand-ins for the version objects that code compares."""

import operator
from collections.abc import Callable
from typing import Any

from packaging.version import InvalidVersion, Version

ORDERINGS: dict[str, Callable[[Any, Any], object]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class TorchVersion(str):
    """`torch.__version__`: a string that compares with strings and tuples as a version."""


def comparable(left: object, right: object) -> tuple[object, object]:
    """The operands as `torch.__version__` would compare them."""
    if isinstance(left, TorchVersion) or isinstance(right, TorchVersion):
        try:
            return _as_version(left), _as_version(right)
        except InvalidVersion:
            pass
    elif isinstance(left, Version) != isinstance(right, Version):
        # LooseVersion, which Version stands in for, compares with plain strings.
        if isinstance(left, str) or isinstance(right, str):
            return _as_version(left), _as_version(right)
    return left, right


def strict_version(text: str) -> Version:
    if not isinstance(text, str):
        raise TypeError("a version is a string")
    return Version(text)


def loose_version(text: str) -> Version:
    """For parsers that take any suffix."""
    return strict_version(text and text.partition("-")[0])


def _as_version(value: object) -> Version:
    return Version(".".join(map(str, value)) if isinstance(value, tuple) else str(value))
