"""What calls of the standard library, and of a few well-known packages, give or raise."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import libcst as cst

from rocm_lsp.semantics import (
    access,
    calls,
    conditions,
    containers,
    environment,
    facts,
    imports,
    objects,
    operators,
    processes,
)
from rocm_lsp.semantics.concrete import OPAQUE, compute
from rocm_lsp.semantics.events import Argument, Call, Comparison
from rocm_lsp.semantics.frames import Frame
from rocm_lsp.semantics.guesses import assume, is_other_vendor
from rocm_lsp.semantics.notability import is_notable
from rocm_lsp.semantics.values import (
    NONE,
    UNKNOWN,
    Atom,
    Callee,
    Const,
    Map,
    Partial,
    Ref,
    Seq,
    Unknown,
    Value,
    choice,
    join,
    just,
    sequence,
    unknown,
)
from rocm_lsp.semantics.versions import loose_version, strict_version
from rocm_lsp.semantics.worlds import EVERYWHERE

PATTERN = "pattern"
"""The field in which a compiled regular expression keeps its text."""

Model = Callable[[Frame, Call], Value | None]
"""Gives None if it has nothing to say about the call."""


def _positional(call: Call) -> list[Value]:
    plain = not any(argument.starred for argument in call.arguments)
    return [argument.value for argument in call.arguments if plain and not argument.keyword]


def _pure(operation: Callable[..., object], *, rejects_none: bool = True, **options: bool) -> Model:
    def model(frame: Frame, call: Call) -> Value | None:
        if not (values := _positional(call)) or len(values) < len(call.arguments):
            return None
        return compute(frame, call.node, operation, values, rejects_none=rejects_none, **options)

    return model


def _identity(_: Frame, call: Call) -> Value | None:
    return next(iter(_positional(call)[-1:]), None)


def _truth(_: Frame, call: Call) -> Value | None:
    values = _positional(call)
    return conditions.negation(conditions.negation(values[0])) if values else None


def _collection(kind: type) -> Model:
    def model(frame: Frame, call: Call) -> Value | None:
        if not (values := _positional(call)):
            return sequence(kind, ()) if not call.arguments else None

        def convert(atom: Atom) -> Value:
            if isinstance(atom, Seq):
                return sequence(kind, atom.items, atom.exact)
            return just(atom) if isinstance(atom, Map) else unknown(values[0].doubt)

        return access.each(frame, values[0], convert).derived(values[0])

    return model


def _dictionary(_: Frame, call: Call) -> Value:
    pairs, exact = list[tuple[Value, Value]](), True
    for argument in call.arguments:
        source = argument.value.only()
        if argument.keyword:
            pairs.append((just(Const(argument.keyword)), argument.value))
        elif isinstance(source, Map) and not argument.starred:
            pairs, exact = [*pairs, *source.pairs], exact and source.exact
        elif isinstance(source, Seq) and not argument.starred:
            pairs += ((containers.part(i, 0), containers.part(i, 1)) for i in source.items)
            exact &= source.exact
        else:
            exact = False
    return just(Map(tuple(pairs), exact))


def _zip(frame: Frame, call: Call) -> Value | None:
    columns = [containers.elements(frame, value) for value in _positional(call)]
    if columns and all(columns):
        return sequence(
            list, (sequence(tuple, row) for row in zip(*filter(None, columns), strict=False))
        )
    return None


def _enumerate(frame: Frame, call: Call) -> Value | None:
    if len(call.arguments) == 1 and (items := containers.elements(frame, call.arguments[0].value)):
        rows = (sequence(tuple, [just(Const(index)), item]) for index, item in enumerate(items))
        return sequence(list, rows)
    return None


def _next(frame: Frame, call: Call) -> Value | None:
    """Only of an iterator that is made on the spot, since a stored one may have moved on."""
    if not call.arguments:
        return None
    source = call.arguments[0]
    is_fresh = isinstance(source.node, cst.Call | cst.GeneratorExp)
    first = containers.elements(frame, source.value) if is_fresh else None
    return first[0] if first else unknown(source.value.doubt)


def _partial(frame: Frame, call: Call) -> Value | None:
    if not call.arguments or call.arguments[0].starred or call.arguments[0].keyword:
        return None
    function, *rest = call.arguments
    if not any(isinstance(atom, Callee) for atom in function.value.atoms()):
        return None
    return just(Partial(function.value, rest))


def _unchanged(_: Frame, call: Call) -> Value | None:
    """A decorator that makes no difference to us, with or without options."""
    values = _positional(call)
    if call.callee != "functools.wraps" and values and isinstance(values[0].only(), Callee):
        return values[0]
    return just(Ref("functools.cache"))


def _first(_: Frame, call: Call) -> Value | None:
    return next(iter(_positional(call)), None) if len(call.arguments) == 1 else None


def _map(frame: Frame, call: Call) -> Value | None:
    if len(values := _positional(call)) != 2:
        return None
    function, iterable = values

    def apply(atom: Atom) -> Value:
        if not isinstance(atom, Seq):
            return compute(frame, call.node, lambda _: OPAQUE, [iterable], rejects_none=True)
        items = (item.derived(iterable) for item in atom.items[: containers.MOST_UNROLLED])
        each = (Call(call.node, ".", [Argument(call.node, item)]) for item in items)
        results = [calls.invoke(frame, one, function) for one in each]
        return sequence(list, results, atom.exact and len(results) == len(atom.items))

    return access.each(frame, iterable, apply)


def _quantifier(decisive: bool) -> Model:
    def model(frame: Frame, call: Call) -> Value | None:
        values = _positional(call)
        items = values[0].only() if values else None
        if not isinstance(items, Seq):
            return None
        settled = unsettled = 0
        doubt = values[0].doubt
        for item in items.items:
            doubt |= item.doubt
            for mask, atom in item.alternatives:
                known = conditions.truthiness(atom)
                settled |= mask if known is decisive else 0
                unsettled |= mask if known is None else 0
        unsettled = (unsettled if items.exact else frame.reach) & ~settled
        known_part = choice([(settled, Const(decisive)), (~settled, Const(not decisive))])
        return join([(~unsettled, known_part), (unsettled, unknown(doubt))]).derived(*items.items)

    return model


def _getattr(frame: Frame, call: Call) -> Value | None:
    if len(values := _positional(call)) < 2:
        return None
    owner, label, default = values[0], values[1], values[2] if len(values) > 2 else None

    def get(atom: Atom) -> Value:
        if not (isinstance(atom, Const) and isinstance(atom.value, str) and atom.value):
            return unknown(label.doubt)
        exists = _exists(frame, call, owner, atom.value) if default else None
        if default is None or exists is None:
            known = default is None or not any(isinstance(a, Const) for a in owner.atoms())
            return access.member(frame, call.node, owner, atom.value) if known else UNKNOWN
        name = atom.value

        def arm(present: Atom) -> Value:
            if present == Const(False):
                return default
            return access.member(frame, call.node, owner, name)

        return access.each(frame, exists, arm).guarded(exists.origins)

    return access.each(frame, label, get)


def _hasattr(frame: Frame, call: Call) -> Value | None:
    values = _positional(call)
    label = next(values[1].strings(), None) if len(values) == 2 else None
    return _exists(frame, call, values[0], label[1]) if label else None


def _exists(frame: Frame, call: Call, owner: Value, label: str) -> Value | None:
    if is_other_vendor(label) and label != "mps":
        return assume(frame, call.node, label, False)
    names = [atom.name for atom in owner.atoms(frame.reach) if isinstance(atom, Ref)]
    if names == ["torch"] and label == "version":
        return just(Const(True))
    return facts.existence(frame, call.node, f"{names[0]}.{label}") if names else None


def _isinstance(frame: Frame, call: Call) -> Value | None:
    values = _positional(call)
    kinds = {Ref("str"): str, Ref("int"): int}
    kind = next((kinds[a] for a in values[1].atoms() if a in kinds), None) if values[1:] else None
    if kind is None or not isinstance(values[1].only(), Ref):
        return unknown(values[0].doubt) if values else None
    result = compute(frame, call.node, lambda value: isinstance(value, kind), values[:1])
    exact = ((m, Const(a.value) if isinstance(a, Const) else a) for m, a in result.alternatives)
    return choice(exact).derived(result)


def _regex(frame: Frame, call: Call) -> Value | None:
    """The pattern is the user's and may never finish, so it is not run."""
    if len(values := _positional(call)) < 2:
        return None
    subject = values[2] if call.callee == "re.sub" and len(values) > 2 else values[1]
    result = compute(frame, call.node, lambda _: OPAQUE, [subject], rejects_none=True)
    frame.emit(Comparison(call.node, values[0], "in", subject, result))
    return operators.guess_equality(frame, call.node, values[0], subject, result)


def _compile(_: Frame, call: Call) -> Value | None:
    pattern = call.argument(0, "pattern")
    return objects.record([Argument(pattern.node, pattern.value, PATTERN)], ()) if pattern else None


def _get_variable(frame: Frame, call: Call) -> Value | None:
    if not (values := _positional(call)):
        return None
    found = environment.read(frame, call.node, values[0])
    if values[1:] and is_notable(values[1]) and not values[1].origins:
        return join([(EVERYWHERE, found), (EVERYWHERE, values[1])])
    defaults = (value for value in values[1:] if value.origins or value.guards)
    return found.derived(*defaults)


def _set_variable(frame: Frame, call: Call) -> Value | None:
    if len(values := _positional(call)) == 2:
        environment.write(frame, call.node, *values)
    return UNKNOWN


def _update_variables(frame: Frame, call: Call) -> Value:
    for table in (*_positional(call), _dictionary(frame, call)):
        environment.write_all(frame, call.node, table)
    return NONE


def _exit(frame: Frame, _: Call) -> Value:
    frame.reach = 0
    return NONE


def _require(frame: Frame, call: Call) -> Value:
    if values := _positional(call):
        decision = conditions.judge(frame, values[0])
        frame.enter(conditions.fork_on(frame, decision, call.arguments[0].node, call.node).true)
    return NONE


def _extreme(choose: Callable[..., object]) -> Model:
    """`min` or `max`. Beside operands that are not known, one that is may be the result."""
    exactly = _pure(choose)

    def of_known(*operands: object) -> object:
        known = [operand for operand in operands if operand is not OPAQUE]
        return choose(known) if known else OPAQUE

    def model(frame: Frame, call: Call) -> Value | None:
        values = _positional(call)
        result = exactly(frame, call)
        if result is None or not any(
            isinstance(atom, Unknown) for atom in result.atoms(frame.worlds.amd)
        ):
            return result
        if len(values) > 1:
            bound = compute(frame, call.node, of_known, values, takes_opaque=True)
            cap = bound.only()
            if choose is min and isinstance(cap, Const) and isinstance(cap.value, int):
                result = result if result.doubt else just(Unknown(at_most=cap.value))
        else:
            bound = containers.any_element(values[0])
        return join([(EVERYWHERE, result), (EVERYWHERE, bound)])

    return model


def _as_text(value: Any) -> object:
    return value if isinstance(value, str) else str(value)


def _named(names: str, model: Model) -> dict[str, Model]:
    return dict.fromkeys(names.split(), model)


MODELS: dict[str, Model] = {
    "int": _pure(int),
    "float": _pure(float),
    "len": _pure(len, compares=True),
    "min": _extreme(min),
    "max": _extreme(max),
    "str": _pure(_as_text, rejects_none=False),
    "bool": _truth,
    "tuple": _collection(tuple),
    **_named("list set frozenset", _collection(list)),
    "dict": _dictionary,
    "type": lambda frame, call: objects.type_of(call),
    "super": lambda frame, call: objects.parent(frame),
    "dataclasses.field": lambda frame, call: objects.field_default(frame, call),
    "types.SimpleNamespace": lambda frame, call: objects.record(call.arguments, ()),
    "map": _map,
    "next": _next,
    "zip": _zip,
    "enumerate": _enumerate,
    **_named("iter copy.copy copy.deepcopy contextlib.nullcontext", _first),
    "functools.partial": _partial,
    **_named("functools.cache functools.lru_cache functools.wraps", _unchanged),
    "any": _quantifier(True),
    "all": _quantifier(False),
    "getattr": _getattr,
    "hasattr": _hasattr,
    "isinstance": _isinstance,
    **_named("typing.cast triton.language.constexpr", _identity),
    **_named("re.match re.search re.fullmatch re.findall re.split re.sub", _regex),
    "re.compile": _compile,
    **_named("os.path.join pathlib.Path", _pure(operators.join_path, takes_opaque=True)),
    **_named("os.path.realpath os.path.abspath os.fspath", _pure(_as_text)),
    **_named(
        "packaging.version.parse packaging.version.Version pkg_resources.parse_version"
        " pkg_resources.packaging.version.parse",
        _pure(strict_version),
    ),
    **_named(
        "distutils.version.LooseVersion looseversion.LooseVersion torch.torch_version.TorchVersion",
        _pure(loose_version),
    ),
    **_named("os.getenv os.environ.get", _get_variable),
    **_named("os.putenv os.environ.setdefault", _set_variable),
    "os.environ.update": _update_variables,
    **_named("sys.exit os._exit os.abort exit quit pytest.skip pytest.xfail pytest.fail", _exit),
    **_named("torch._check torch._assert", _require),
    **_named(
        "importlib.util.find_spec importlib.find_loader pkgutil.find_loader",
        lambda frame, call: imports.find_spec(frame, call),
    ),
    **_named(
        "importlib.import_module __import__ pytest.importorskip",
        lambda frame, call: imports.import_module(frame, call),
    ),
    **_named(
        "importlib.metadata.version importlib.metadata.metadata importlib.metadata.distribution"
        " importlib_metadata.version importlib_metadata.metadata",
        lambda frame, call: imports.metadata(frame, call),
    ),
    **_named(
        "subprocess.run subprocess.call subprocess.check_call subprocess.check_output"
        " subprocess.Popen subprocess.getoutput subprocess.getstatusoutput os.system os.popen"
        " asyncio.create_subprocess_exec asyncio.create_subprocess_shell",
        processes.run,
    ),
    **_named("shutil.which distutils.spawn.find_executable", processes.which),
    **_named("ctypes.CDLL ctypes.cdll.LoadLibrary ctypes.PyDLL", processes.load_library),
    "ctypes.util.find_library": processes.find_library,
}
