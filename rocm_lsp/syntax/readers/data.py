"""The tables, lists and strings of a TOML, YAML or INI file, with their places."""

from collections.abc import Callable, Iterator

from msgspec import Struct, field

from rocm_lsp.syntax.readers.excerpts import Excerpt

_EMPTY = Excerpt.at("")


class Data(Struct, eq=False):
    """Asking for what is not there, or is of another type, gives something empty."""

    scalar: Excerpt = _EMPTY
    items: list["Data"] = field(default_factory=list)
    table: dict[str, "Data"] = field(default_factory=dict)
    keys: dict[str, Excerpt] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.scalar.text

    def __getitem__(self, key: str) -> "Data":
        return self.table.get(key) or Data()

    def __contains__(self, key: str) -> bool:
        return key in self.table

    def put(self, key: Excerpt, value: "Data") -> "Data":
        self.table[key.text], self.keys[key.text] = value, key
        return value

    def each(self) -> list["Data"]:
        """Where one value may stand in for a list of them."""
        return self.items or ([self] if self.table or self.text else [])

    def strings(self) -> list[Excerpt]:
        return [each.scalar for each in self.each() if each.text]

    def walk(self, skip: Callable[[str], bool]) -> Iterator["Data"]:
        """Everything in it, once, however many aliases lead there, less the skipped keys."""
        pending, seen = [self], {self}
        while pending:
            yield (data := pending.pop())
            values = (value for key, value in data.table.items() if not skip(key))
            for inner in reversed([*data.items, *values]):
                if inner not in seen:
                    seen.add(inner)
                    pending.append(inner)


def lookup(table: object, *keys: str) -> object:
    """Of plain TOML or JSON, the value under nested keys, or `None` if there is none."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
