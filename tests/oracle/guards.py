"""What stands before an NVIDIA-only operation, rightly or in vain.

`$go` and `$stop` are opposite tests of the carried flag. `$error` is an exception's class.
"""

from .templates import Route

TESTS = [
    Route(
        "if",
        """
        if $go:
            $body
        """,
    ),
    Route(
        "else",
        """
        if $stop:
            print("$a")
        else:
            $body
        """,
    ),
    Route(
        "and",
        "$go and @f()",
        """
        def $f():
            $body
        """,
    ),
    Route(
        "early return",
        "@f()",
        """
        def $f():
            $before
            if $stop:
                return
            $body
        """,
    ),
    Route(
        "continue",
        """
        for $a in (1, 2):
            if $stop:
                continue
            $body
        """,
    ),
    Route(
        "callee raises",
        """
        try:
            @f()
            $body
        except NotImplementedError:
            print("$a")
        """,
        """
        def $f():
            $before
            if $stop:
                raise NotImplementedError("$b")
        """,
    ),
    Route(
        "callee exits",
        "@f()",
        """
        import sys

        def $f():
            $before
            if $stop:
                sys.exit(0)
        """,
    ),
    Route(
        "guarding decorator",
        "@f()",
        """
        def $d($g):
            def $w(*args, **kwargs):
                $before
                if $stop:
                    return None
                return $g(*args, **kwargs)

            return $w

        @$d
        def $f():
            $body
        """,
    ),
    Route(
        "chosen function",
        """
        $h = @f if $go else @g
        $h()
        """,
        """
        def $f():
            $body

        def $g():
            return None
        """,
    ),
    Route(
        "two guarded callers",
        """
        if $go:
            @f()
        if $go:
            @g()
        """,
        """
        def $f():
            $body

        def $g():
            $f()
        """,
    ),
]
"""Each holds if the flag is a vendor test and is read the right way round."""

VAIN_TESTS = [
    Route(
        "second caller unguarded",
        """
        if $go:
            @f()
        @g()
        """,
        """
        def $f():
            $body

        def $g():
            $f()
        """,
    ),
    Route(
        "callee only returns",
        "@f()",
        """
        def $f():
            $before
            if $stop:
                return
            print("$a")
        """,
    ),
    Route(
        "test that only warns",
        """
        if $stop:
            print("$a")
        """,
    ),
]
"""These let the target through even so."""

HANDLERS = [
    Route(
        "handler",
        """
        try:
            $body
        except $error:
            print("$a")
        """,
    ),
    Route(
        "handler of several",
        """
        try:
            $body
        except (ZeroDivisionError, $error) as $a:
            print($a)
        """,
    ),
    Route(
        "suppress",
        """
        import contextlib
        with contextlib.suppress($error):
            $body
        """,
    ),
    Route(
        "handler around a callback",
        "@g(@f)",
        """
        def $f():
            $body

        def $g($h):
            try:
                return $h()
            except $error:
                return None
        """,
    ),
    Route(
        "handler in a decorator",
        "@f()",
        """
        def $d($g):
            def $w(*args, **kwargs):
                try:
                    return $g(*args, **kwargs)
                except $error:
                    return None

            return $w

        @$d
        def $f():
            $body
        """,
    ),
]
"""Each holds if `$error` is what the operation raises."""

VAIN_HANDLERS = [
    Route(
        "handler that raises again",
        """
        try:
            $body
        except $error:
            print("$a")
            raise
        """,
    ),
    Route(
        "finally",
        """
        try:
            $body
        finally:
            print("$a")
        """,
    ),
    Route(
        "second caller unhandled",
        """
        try:
            @f()
        except $error:
            print("$a")
        @f()
        """,
        """
        def $f():
            $body
        """,
    ),
]
