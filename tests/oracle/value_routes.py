"""The ways in which Python carries a value."""

from .templates import Route, chain

_CALLS = [
    Route(
        "argument",
        "@f($other, $value)",
        """
        def $f($a, $result):
            $body
        """,
    ),
    Route(
        "keyword argument",
        "@f($result=$value, $a=$other)",
        """
        def $f($a=None, *, $result=None):
            $body
        """,
    ),
    Route(
        "return",
        "$result = @f()",
        """
        def $f():
            $before
            return $value
        """,
    ),
    Route(
        "argument and return",
        "$result = @f($value)",
        """
        def $f($a):
            return $a
        """,
    ),
    Route(
        "helper called twice",
        """
        $b = @f($other)
        $result = @f($value)
        """,
        """
        def $f($a):
            return $a
        """,
    ),
    Route(
        "default",
        "@f()",
        """
        $before

        def $f($result=$value):
            $body
        """,
    ),
    Route(
        "default overridden",
        "$result = @f($value)",
        """
        def $f($a=$other):
            return $a
        """,
    ),
    Route(
        "*args",
        "@f($other, $value)",
        """
        def $f(*$a):
            $result = $a[1]
            $body
        """,
    ),
    Route(
        "**kwargs",
        "@f($k=$value, $j=$other)",
        """
        def $f(**$a):
            $result = $a["$k"]
            $body
        """,
    ),
    Route(
        "spread *args",
        """
        $b = [$other, $value]
        @f(*$b)
        """,
        """
        def $f($a, $result):
            $body
        """,
    ),
    Route(
        "spread **kwargs",
        """
        $b = {"$a": $other, "$result": $value}
        @f(**$b)
        """,
        """
        def $f($a, $result):
            $body
        """,
    ),
    Route(
        "forwarded *args and **kwargs",
        "@g($other, $result=$value)",
        """
        def $f($a, $result):
            $body

        def $g(*args, **kwargs):
            return $f(*args, **kwargs)
        """,
    ),
    Route(
        "long helper returns",
        "$result = @f()",
        """
        def $f():
            $before
            $a = $value
            $filler
            return $a
        """,
    ),
    Route(
        "long helper takes",
        "@f($value)",
        """
        def $f($result):
            $filler
            $body
        """,
    ),
    Route(
        "deep chain of returns",
        "$result = @f8()",
        chain(8, "def $f0():\n    $before\n    return $value", "def $this():\n    return $below()"),
    ),
    Route(
        "deep chain of arguments",
        "@f8($value)",
        chain(8, "def $f0($result):\n    $body", "def $this($a):\n    $below($a)"),
    ),
    Route(
        "recursion",
        "$result = @f($value, 3)",
        """
        def $f($a, $n):
            if $n == 0:
                return $a
            return $f($a, $n - 1)
        """,
    ),
]

_CONTAINERS = [
    Route(
        "tuple",
        """
        $a = ($other, $value)
        $result = $a[1]
        """,
    ),
    Route(
        "returned tuple",
        "$result, $a = @f()",
        """
        def $f():
            $before
            return $value, $other
        """,
    ),
    Route(
        "list",
        """
        $a = [$value, $other]
        $result = $a[0]
        """,
    ),
    Route(
        "list append",
        """
        $a = []
        $a.append($value)
        $result = $a[0]
        """,
    ),
    Route(
        "loop",
        """
        for $result in [$value]:
            $body
        """,
    ),
    Route(
        "dict",
        """
        $a = {"$k": $value, "$j": $other}
        $result = $a["$k"]
        """,
    ),
    Route(
        "dict store and get",
        """
        $a = {}
        $a["$k"] = $value
        $result = $a.get("$k")
        """,
    ),
    Route(
        "returned dict",
        '$result = @f()["$k"]',
        """
        def $f():
            $before
            return dict($j=$other, $k=$value)
        """,
    ),
    Route(
        "module-level dict",
        '$result = @a["$k"]',
        """
        $before
        $a = {"$k": $value, "$j": $other}
        """,
    ),
    Route(
        "list comprehension",
        """
        $a = [$x for $x in ($value, $other)]
        $result = $a[0]
        """,
    ),
    Route(
        "dict comprehension",
        """
        $a = {"$k": $value, "$j": $other}
        $b = {$x: $y for $x, $y in $a.items()}
        $result = $b["$k"]
        """,
    ),
    Route("generator expression", "$result = next($x for $x in [$value])"),
]

_OBJECTS = [
    Route(
        "instance attribute",
        "$result = @C($value, $other).$x",
        """
        class $C:
            def __init__(self, $a, $b):
                self.$x = $a
                self.$y = $b
        """,
    ),
    Route(
        "attribute read by a method",
        """
        $o = @C($value)
        $o.$m()
        """,
        """
        class $C:
            def __init__(self, $a):
                self.$x = $a

            def $m(self):
                $result = self.$x
                $body
        """,
    ),
    Route(
        "attribute set by a method",
        """
        $o = @C()
        $o.$m()
        $result = $o.$x
        """,
        """
        class $C:
            def $m(self):
                $before
                self.$x = $value
        """,
    ),
    Route(
        "attribute set from outside",
        """
        $o = @C()
        $o.$x = $value
        $result = $o.$x
        """,
        """
        class $C:
            pass
        """,
    ),
    Route(
        "class attribute",
        "$result = @C.$x",
        """
        $before

        class $C:
            $x = $value
            $y = $other
        """,
    ),
    Route(
        "class method",
        "$result = @C.$m()",
        """
        $before

        class $C:
            $x = $value

            @classmethod
            def $m(cls):
                return cls.$x
        """,
    ),
    Route(
        "static method",
        "@C.$m($value)",
        """
        class $C:
            @staticmethod
            def $m($result):
                $body
        """,
    ),
    Route(
        "property",
        "$result = @C().$x",
        """
        class $C:
            @property
            def $x(self):
                $before
                return $value
        """,
    ),
    Route(
        "cached_property",
        "$result = @C($value).$x",
        """
        from functools import cached_property

        class $C:
            def __init__(self, $a):
                self._$y = $a

            @cached_property
            def $x(self):
                return self._$y
        """,
    ),
    Route(
        "dataclass",
        """
        $o = @C($other, $y=$value)
        $result = $o.$y
        """,
        """
        from dataclasses import dataclass

        @dataclass
        class $C:
            $x: object
            $y: object
        """,
    ),
    Route(
        "dataclass default",
        "$result = @C().$x",
        """
        import dataclasses

        $before

        @dataclasses.dataclass(frozen=True)
        class $C:
            $x: object = $value
        """,
    ),
    Route(
        "dataclass default_factory",
        "$result = @C().$x",
        """
        from dataclasses import dataclass, field

        def $f():
            $before
            return $value

        @dataclass
        class $C:
            $x: object = field(default_factory=$f)
        """,
    ),
    Route(
        "named tuple",
        "$result = @C($value, $other).$x",
        """
        from typing import NamedTuple

        class $C(NamedTuple):
            $x: object
            $y: object
        """,
    ),
    Route(
        "enum value",
        "$result = @C.$X.value",
        """
        import enum

        $before

        class $C(enum.Enum):
            $X = $value
            $Y = "$y"
        """,
    ),
    Route(
        "inherited method",
        "$result = @C().$m()",
        """
        class $B:
            def $m(self):
                $before
                return $value

        class $C($B):
            pass
        """,
    ),
    Route(
        "overridden attribute",
        "$result = @C().$m()",
        """
        $before

        class $B:
            $x = $other

            def $m(self):
                return self.$x

        class $C($B):
            $x = $value
        """,
    ),
    Route(
        "super().__init__",
        "$result = @C($value).$x",
        """
        class $B:
            def __init__(self, $a):
                self.$x = $a

        class $C($B):
            def __init__(self, $b):
                super().__init__($b)
        """,
    ),
]

_FUNCTIONS = [
    Route(
        "closure",
        """
        $h = @f($value)
        $result = $h()
        """,
        """
        def $f($a):
            def $g():
                return $a

            return $g
        """,
    ),
    Route(
        "closure that goes on",
        "@f($value)",
        """
        def $f($result):
            def $g():
                $body

            $g()
        """,
    ),
    Route(
        "nonlocal",
        "$result = @f($value)",
        """
        def $f($a):
            $b = None

            def $g():
                nonlocal $b
                $b = $a

            $g()
            return $b
        """,
    ),
    Route(
        "lambda",
        """
        $f = lambda $a: $a
        $result = $f($value)
        """,
    ),
    Route(
        "lambda as callback",
        "$result = @f(lambda: $value)",
        """
        def $f($g):
            return $g()
        """,
    ),
    Route(
        "decorated return",
        "$result = @f()",
        """
        import functools

        def $d($g):
            @functools.wraps($g)
            def $w(*args, **kwargs):
                return $g(*args, **kwargs)

            return $w

        @$d
        def $f():
            $before
            return $value
        """,
    ),
    Route(
        "decorator that supplies",
        "@f()",
        """
        def $d($g):
            def $w():
                $before
                return $g($value)

            return $w

        @$d
        def $f($result):
            $body
        """,
    ),
    Route(
        "generator",
        """
        for $result in @f():
            $body
        """,
        """
        def $f():
            $before
            yield $value
        """,
    ),
    Route(
        "yield from",
        "$result = next(@g($value))",
        """
        def $f($a):
            yield $a

        def $g($b):
            yield from $f($b)
        """,
    ),
    Route(
        "context manager",
        """
        with @f() as $result:
            $body
        """,
        """
        from contextlib import contextmanager

        @contextmanager
        def $f():
            $before
            yield $value
        """,
    ),
    Route(
        "partial",
        """
        import functools
        $g = functools.partial(@f, $value)
        $g($other)
        """,
        """
        def $f($result, $a):
            $body
        """,
    ),
    Route(
        "partial by keyword",
        """
        from functools import partial
        $result = partial(@f, $b=$value)($other)
        """,
        """
        def $f($a, $b):
            return $b
        """,
    ),
    Route(
        "lru_cache",
        "$result = @f()",
        """
        from functools import lru_cache

        @lru_cache(maxsize=None)
        def $f():
            $before
            return $value
        """,
    ),
    Route(
        "cache",
        "$result = @f($value)",
        """
        import functools

        @functools.cache
        def $f($a):
            return $a
        """,
    ),
]

_GLOBALS = [
    Route(
        "module constant",
        "$result = @a",
        """
        $before
        $a = $value
        """,
    ),
    Route(
        "global set by a function",
        """
        @f()
        $result = @g()
        """,
        """
        $a = None

        def $f():
            global $a
            $before
            $a = $value

        def $g():
            return $a
        """,
    ),
    Route(
        "global set from an argument",
        """
        @f($value)
        @g()
        """,
        """
        $a = None

        def $f($b):
            global $a
            $a = $b

        def $g():
            $result = $a
            $body
        """,
    ),
    Route(
        "global read from another file",
        """
        import $module
        $module.$f()
        $result = $module.$a
        """,
        """
        $a = None

        def $f():
            global $a
            $before
            $a = $value
        """,
    ),
]

VALUE_ROUTES = [*_CALLS, *_CONTAINERS, *_OBJECTS, *_FUNCTIONS, *_GLOBALS]

FLAG_ROUTES = [
    Route(
        "enum member",
        "$result = @f($value) is @C.$X",
        """
        from enum import Enum, auto

        class $C(Enum):
            $X = auto()
            $Y = auto()

        def $f($a):
            return $C.$X if $a else $C.$Y
        """,
    ),
    Route(
        "chosen string",
        '$result = @f() == "$x"',
        """
        def $f():
            $before
            if $value:
                return "$x"
            return "$y"
        """,
    ),
    Route(
        "chosen class",
        """
        $o = @B() if $value else @C()
        $result = $o.$m()
        """,
        """
        class $B:
            def $m(self):
                return True

        class $C:
            def $m(self):
                return False
        """,
    ),
]
"""These keep only the value's truth."""
