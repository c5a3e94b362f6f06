"""Regular expressions that are compiled on first use. A short run needs few of the hundreds."""

import re
from typing import Any, AnyStr, cast


class _Deferred:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = getattr(re.compile(self.pattern, self._flags), name)
        return found


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Only for its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _Deferred(source, flags))
