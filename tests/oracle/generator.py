"""Draws a program from a seed. About half are meant to fail on ROCm, but only a run decides."""

from dataclasses import dataclass
from random import Random

from . import ends, guards
from .builder import Builder, Code
from .call_routes import CALL_ROUTES
from .value_routes import FLAG_ROUTES, VALUE_ROUTES

MOST_ROUTES = 4


@dataclass(frozen=True)
class Program:
    seed: int
    files: dict
    """`main.py` is the one root."""
    plot: tuple[str, ...]
    """What is carried, and why that should or should not fail."""
    routes: tuple[str, ...]
    """From the source to the sink, with the guard in its place."""
    links: tuple[str, ...]
    is_meant_to_fail: bool

    @property
    def lines(self):
        return sum(text.count("\n") for text in self.files.values())

    def write(self, root):
        (root / ".git").mkdir(parents=True, exist_ok=True)  # Marks the project's top.
        for name, text in self.files.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")


def generate(seed):
    random = Random(seed)
    builder = Builder(random)
    fails = random.random() < 0.5
    story = random.choices([_value, _tested, _handled], weights=[5, 4, 1.5])[0]
    code, plot, routes = story(random, builder, random.randint(1, MOST_ROUTES), fails)
    builder.finish(code)
    names = tuple(route.name for route in routes)
    return Program(seed, builder.files, tuple(plot), names, tuple(builder.links), fails)


def _value(random, builder, count, fails):
    """A value travels to a sink."""
    cargo = random.choice(ends.CARGOES)
    twist = "harmful" if fails else random.choice(["harmless", "decoy", "careful sink"])
    is_harmful = twist in ("harmful", "careful sink")
    source = cargo.harmful if is_harmful else random.choice(cargo.harmless)
    other = cargo.harmful if twist == "decoy" else cargo.harmless[0]
    sink = cargo.careful_sink if twist == "careful sink" else random.choice(cargo.sinks)
    routes = _ordered(random.choices(VALUE_ROUTES, k=count))

    def end(before, value):
        return before + Code(builder.fill(sink, value=value))

    code = _carry(builder, routes, Code(), builder.fill(source), builder.fill(other), end)
    return code, [cargo.name, twist], routes


def _tested(random, builder, count, fails):
    """A flag travels to a test, from which control travels to an operation."""
    twist = random.choice(["reversed", "no vendor test", "vain"]) if fails else "guarded"
    guard = random.choice(guards.VAIN_TESTS if twist == "vain" else guards.TESTS)
    flags = ends.TRUE_ON_NVIDIA + ends.TRUE_ON_ROCM
    flag = random.choice(ends.TRUE_ON_BOTH if twist == "no vendor test" else flags)
    goes_if_true = (flag in ends.TRUE_ON_ROCM) == (twist == "reversed")
    usable = [r for r in VALUE_ROUTES + FLAG_ROUTES if not (guard.moves_source and r.moves_sink)]
    routes = _ordered(random.choices(usable, k=random.randint(0, count)))
    calls = random.choices(CALL_ROUTES, k=count - len(routes))
    operation = random.choice(ends.OPERATIONS)
    body = _lead_to(builder, calls, operation)

    def end(before, value):
        negated = f"not {value}" if value.isidentifier() else f"not ({value})"
        go, stop = (value, negated) if goes_if_true else (negated, value)
        return builder.apply(guard, before, body, go=go, stop=stop)

    other = random.choice(["True", "False"])
    code = _carry(builder, routes, Code(), builder.fill(flag), other, end)
    return code, [operation.name, twist], [*routes, guard, *calls]


def _handled(random, builder, count, fails):
    """Control travels from a handler to an operation."""
    twist = random.choice(["wrong handler", "vain"]) if fails else "handled"
    guard = random.choice(guards.VAIN_HANDLERS if twist == "vain" else guards.HANDLERS)
    operation = random.choice(ends.OPERATIONS)
    error = random.choice(ends.UNRELATED_ERRORS if twist == "wrong handler" else operation.errors)
    calls = random.choices(CALL_ROUTES, k=count)
    code = builder.apply(guard, Code(), _lead_to(builder, calls, operation), error=error)
    return code, [operation.name, twist], [guard, *calls]


def _ordered(routes):
    """Once a value is a callee's local, the code that computes it cannot move elsewhere."""
    cut = next((at for at, route in enumerate(routes) if route.moves_sink), len(routes))
    head, tail = routes[:cut], routes[cut:]
    head += [route for route in tail if route.moves_source and not route.moves_sink]
    both = [route for route in tail if route.moves_source and route.moves_sink]
    return [*head, *both[:1], *(route for route in tail if not route.moves_source)]


def _carry(builder, routes, before, value, other, end):
    """`end` makes the last code, from the statements that compute the value and its name."""
    if not routes:
        return end(before, value)
    route, *rest = routes
    result = builder.fresh()
    known = {"value": value, "other": other, "result": result}
    if route.moves_sink:
        body = _carry(builder, rest, Code(), result, other, end)
        return builder.apply(route, before, body, **known)
    return _carry(builder, rest, builder.apply(route, before, Code(), **known), result, other, end)


def _lead_to(builder, calls, operation):
    code = Code(builder.fill(operation.statements))
    for route in reversed(calls):
        code = builder.apply(route, Code(), code)
    return code
