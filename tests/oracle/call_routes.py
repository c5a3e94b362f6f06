"""The ways in which control gets from a guard to the operation that it guards."""

from .templates import Route, chain

CALL_ROUTES = [
    Route(
        "call",
        "@f()",
        """
        def $f():
            $body
        """,
    ),
    Route(
        "call of a long helper",
        "@f()",
        """
        def $f():
            $filler
            $body
        """,
    ),
    Route(
        "deep chain of calls",
        "@f8()",
        chain(8, "def $f0():\n    $body", "def $this():\n    $below()"),
    ),
    Route(
        "call of a method",
        """
        $o = @C()
        $o.$m()
        """,
        """
        class $C:
            def $m(self):
                $body
        """,
    ),
    Route(
        "call through self",
        "@C().$n()",
        """
        class $C:
            def $m(self):
                $body

            def $n(self):
                self.$m()
        """,
    ),
    Route(
        "call of a constructor",
        "@C()",
        """
        class $C:
            def __init__(self):
                $body
        """,
    ),
    Route(
        "call of __post_init__",
        "@C()",
        """
        from dataclasses import dataclass

        @dataclass
        class $C:
            $x: int = 0

            def __post_init__(self):
                $body
        """,
    ),
    Route(
        "call of a property",
        "$a = @C().$x",
        """
        class $C:
            @property
            def $x(self):
                $body
                return 1
        """,
    ),
    Route(
        "call of an inherited method",
        "@C().$m()",
        """
        class $B:
            def $m(self):
                $body

        class $C($B):
            pass
        """,
    ),
    Route(
        "call of an override",
        "@C().$n()",
        """
        class $B:
            def $n(self):
                self.$m()

        class $C($B):
            def $m(self):
                $body
        """,
    ),
    Route(
        "call of an instance",
        """
        $o = @C()
        $o()
        """,
        """
        class $C:
            def __call__(self):
                $body
        """,
    ),
    Route(
        "call of a closure",
        """
        $h = @f()
        $h()
        """,
        """
        def $f():
            def $g():
                $body

            return $g
        """,
    ),
    Route(
        "call through a lambda",
        """
        $g = lambda: @f()
        $g()
        """,
        """
        def $f():
            $body
        """,
    ),
    Route(
        "call of a callback",
        "@g(@f)",
        """
        def $f():
            $body

        def $g($h):
            return $h()
        """,
    ),
    Route(
        "call from a dict",
        """
        $a = {"$k": @f}
        $a["$k"]()
        """,
        """
        def $f():
            $body
        """,
    ),
    Route(
        "call in a comprehension",
        "$a = [@f($x) for $x in (1, 2)]",
        """
        def $f($b):
            $body
        """,
    ),
    Route(
        "call through a decorator",
        "@f()",
        """
        import functools

        def $d($g):
            @functools.wraps($g)
            def $w(*args, **kwargs):
                return $g(*args, **kwargs)

            return $w

        @$d
        def $f():
            $body
        """,
    ),
    Route(
        "call of a generator",
        "$a = list(@f())",
        """
        def $f():
            $body
            yield 1
        """,
    ),
    Route(
        "call through partial",
        """
        from functools import partial
        $g = partial(@f, 1)
        $g()
        """,
        """
        def $f($a):
            $body
        """,
    ),
    Route(
        "call through a cache",
        "@f()",
        """
        import functools

        @functools.lru_cache
        def $f():
            $body
        """,
    ),
    Route("import that runs a module", "import $module", "$body"),
    Route(
        "import from a module that runs",
        """
        from $module import $f
        $f()
        """,
        """
        $body

        def $f():
            return 1
        """,
    ),
]
