"""The form of the tables that programs are made from.

In a template, `$x` is a fresh name, the same throughout the entry, and `$X` a fresh class name.
In `use`, `@x` refers to `$x` of the definitions, however those are imported. These are special:

| `$value`  | The expression that is being carried |
| `$other`  | A decoy of the same kind, which must not be mistaken for it |
| `$result` | The name that holds the value afterwards |
| `$before` | The statements that compute `$value`. Without it, they precede `use` |
| `$body`   | The rest of the program. Without it, that follows `use` |
| `$filler` | A hundred lines of no consequence |
| `$module` | The file of the definitions, which `use` then imports for itself |
| `$torch`  | torch, under its own name or another |
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    name: str
    use: str
    definitions: str = ""

    @property
    def moves_source(self):
        """Whether the value is computed among the definitions, where no caller's local is seen."""
        return "$before" in self.definitions

    @property
    def moves_sink(self):
        """Whether the program goes on inside the route, and not after it."""
        return "$body" in self.definitions + self.use


def chain(depth, first, link):
    """Definitions of `$f0` to `$f<depth>`. Each after `first` is `link`, which calls `$below`."""
    links = (
        link.replace("$this", f"$f{level}").replace("$below", f"$f{level - 1}")
        for level in range(1, depth + 1)
    )
    return "\n\n".join([first, *links])
