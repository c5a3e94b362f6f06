"""The ways in which code gets at a definition."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Link:
    """`$names` lists the definitions in use, `$name` is one of them, and `$alias` another name."""

    name: str
    statement: str = ""
    reference: str = "$name"
    home: str = "$m.py"
    """The file of the definitions. Empty for that of their use."""
    files: dict = field(default_factory=dict)
    is_lazy: bool = False
    exports: bool = False
    """An exported definition is a root, which anyone may call with anything."""


_PACKAGE = {"$p/__init__.py": ""}

LINKS = [
    Link("same file", home=""),
    Link("private in the same file", reference="_$name", home=""),
    Link("from import", "from $m import $names"),
    Link("module import", "import $m", "$m.$name"),
    Link("aliased module", "import $m as $a", "$a.$name"),
    Link("aliased name", "from $m import $aliases", "$alias"),
    Link("star import", "from $m import *"),
    Link("lazy from import", "from $m import $names", is_lazy=True),
    Link("lazy module import", "import $m", "$m.$name", is_lazy=True),
    Link("submodule", "import $p.$m", "$p.$m.$name", "$p/$m.py", _PACKAGE),
    Link("submodule from its package", "from $p import $m", "$m.$name", "$p/$m.py", _PACKAGE),
    Link("re-export", "from $r import $names", files={"$r.py": "from $m import $names"}),
    Link("star re-export", "from $r import $names", files={"$r.py": "from $m import *"}),
    Link(
        "relative re-export",
        "from $p.$r import $names",
        home="$p/$m.py",
        files={**_PACKAGE, "$p/$r.py": "from .$m import $names"},
    ),
    Link(
        "package export",
        "from $p import $names",
        home="$p/$m.py",
        files={"$p/__init__.py": "from .$m import $names"},
        exports=True,
    ),
]

OWN_FILE = Link("own file")
"""For a route that does its own importing."""
