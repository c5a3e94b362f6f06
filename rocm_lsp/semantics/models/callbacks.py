"""What a library calls on a program's behalf. Most of it tells something only in one run."""

import ast
from collections.abc import Sequence

from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.frames import Frame
from rocm_lsp.semantics.domain.taint import is_notable, tells_apart
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Class,
    Closure,
    Function,
    Imported,
    Instance,
    Partial,
    Unknown,
    Value,
    just,
)
from rocm_lsp.semantics.models.registry import in_launch, register, with_getter
from rocm_lsp.semantics.python import access, calls, containers, invocation, launched, objects

_HOOKS = ("prepare_data", "setup", "configure_optimizers", "train_dataloader", "training_step")


def _same_model(_: Frame, call: Call) -> Value | None:
    value = call.arguments[0].value if call.arguments else UNKNOWN
    of = atom.of if isinstance(atom := value.only(), Instance) else None
    is_own = of and of.module.member(of.block, call.callee[1:])
    is_model = of and any(of.module.member(of.block, name) for name in ("forward", "__call__"))
    return value if is_model and not is_own else None


def _runs_function(frame: Frame, call: Call) -> Value | None:
    for index, argument in enumerate(call.arguments):
        atom, here = argument.value.only(), frame.reach
        function = objects.method(atom, "forward") if isinstance(atom, Class) else atom
        is_receiver = index == 0 and call.callee.startswith(".")
        if isinstance(atom, Instance) and not is_receiver:
            function = objects.bound(atom, "__call__")
        if isinstance(function, Function | Closure):
            given = _handed_on(frame, call)
            invocation.follow(frame, call.node, function, given, "", result_used=False)
        elif isinstance(function, Partial):
            inner = Call(call.node, ".", _handed_on(frame, call))
            calls.invoke(frame, inner, argument.value, False)
        frame.reach = here  # A thread or a process that exits takes no other with it.
    return None


def _starts(frame: Frame, call: Call) -> Value | None:
    """A thread or a process, with the `args` that it is given."""
    target = call.argument(None, "target") or call.argument(0, "fn")
    if frame.evaluation.launch or not (target and isinstance(target.value.only(), Function)):
        return in_launch(_runs_function)(frame, call)
    _call_apart(frame, call, target, _handed_on(frame, call))
    return None


def _call_apart(frame: Frame, call: Call, function: Argument, given: list[Argument]) -> None:
    """What it raises does not come back here."""
    here, catchers, frame.evaluation.catchers = frame.reach, frame.evaluation.catchers, []
    frame.retract(function.node, function.value)
    calls.invoke(frame, Call(call.node, ".", given), function.value, False)
    frame.reach, frame.evaluation.catchers = here, catchers


def _applies(frame: Frame, call: Call) -> Value | None:
    """`apply` of an autograd function calls its `forward`, with a context first."""
    owner, *given = call.arguments
    is_followed = frame.evaluation.launch or any(is_notable(each.value) for each in given)
    atom = access.meant(frame, owner.value) if is_followed else None
    if not (isinstance(atom, Class) and "Function" in objects.library_bases(atom)):
        return in_launch(_runs_function)(frame, call)
    if not (forward := objects.method(atom, "forward")):
        return None
    context = [] if objects.method(atom, "setup_context") else [Argument(owner.node, UNKNOWN)]
    return calls.invoke(frame, Call(call.node, ".", [*context, *given]), just(forward), False)


def _handed_on(frame: Frame, call: Call) -> list[Argument]:
    given = call.argument(None, "args")
    if not (values := containers.elements(frame, given.value) if given else None):
        return [Argument(call.node, UNKNOWN, starred=True)]
    rank = [UNKNOWN] * call.callee.endswith(".spawn")
    more = [Argument(call.node, UNKNOWN, starred=True)] * bool(call.argument(None, "kwargs"))
    return [*(Argument(call.node, each) for each in (*rank, *values)), *more]


def _fit(frame: Frame, call: Call) -> Value | None:
    """Lightning's trainer."""
    for argument in call.arguments[1:]:
        if isinstance(model := argument.value.only(), Instance):
            for hook in filter(None, (objects.bound(model, name) for name in _HOOKS)):
                launched.enter_unseen(frame, call.node, hook)
    return None


def _loaded(frame: Frame, call: Call) -> Value | None:
    """A library's class method that constructs the project's subclass."""
    of = access.meant(frame, call.arguments[0].value)
    if not isinstance(of, Class) or of.module.member(of.block, call.callee[1:]):
        return None
    return objects.instance(frame, call.node, of, [Argument(call.node, UNKNOWN, starred=True)])


def _remote(frame: Frame, call: Call) -> Value | None:
    """Ray's way to call a function, or to make an actor."""
    callee, *given = call.arguments
    if not isinstance(callee.value.only(), Function | Class | Imported):
        return None
    here = frame.reach
    result = calls.invoke(frame, Call(call.node, ".", given), callee.value, False)
    frame.reach = here
    return result if isinstance(result.only(), Instance) else UNKNOWN


def _submit(frame: Frame, call: Call) -> Value | None:
    """A future, whose `result` makes the call."""
    if result := _call_waiting(frame, call, call.arguments[1:]):
        return with_getter("result", result)
    if frame.evaluation.launch or len(call.arguments) < 2:
        return in_launch(_runs_function)(frame, call)
    _, function, *given = call.arguments
    if not function.value.may_be(Function, Closure, Imported):
        return None
    if any(tells_apart(each.value) for each in given):
        _call_apart(frame, call, function, given)
    query = invocation.query_for(frame, "result")
    if not (query and frame.advisor.exposes([function.value], (), query)):
        return None
    later = Partial(function.value, tuple(each.given for each in given))
    return just(Unknown(fields=(("result", just(later)),)))


def _in_thread(frame: Frame, call: Call) -> Value | None:
    skipped = 2 if call.callee == ".run_in_executor" else 0
    return _call_waiting(frame, call, call.arguments[skipped:]) or in_launch(_runs_function)(
        frame, call
    )


def _call_waiting(frame: Frame, call: Call, passed: Sequence[Argument]) -> Value | None:
    """The result of a function that is handed to a thread, if that is waited for on the spot."""
    match frame.block.tree.parent(call.node):
        case ast.Await() | ast.Attribute(attr="result") if passed:
            pass
        case _:
            return None
    function, *given = passed
    if not function.value.may_be(Function, Closure, Imported, Partial):
        return None
    return calls.invoke(frame, Call(call.node, ".", given), function.value, False)


def _compiled(_: Frame, call: Call) -> Value | None:
    value = call.arguments[0].value if call.arguments else UNKNOWN
    return value if isinstance(value.only(), Function | Imported | Instance) else None


register(in_launch(_loaded), ".from_pretrained", ".from_config", ".load_from_checkpoint")
register(in_launch(_remote), ".remote")
register(in_launch(_compiled), "torch.compile")
register(_starts, "torch.multiprocessing.spawn", "torch.multiprocessing.Process")
register(_starts, "multiprocessing.Process", "threading.Thread")
register(_applies, ".apply")
register(_submit, ".submit")
register(_in_thread, "asyncio.to_thread", ".run_in_executor")
register(in_launch(_fit), ".fit")
register(lambda *_: None, ".add_command")  # The command line says which of them is called.
register(in_launch(_same_model), ".to", ".cuda", ".eval", ".half", ".float", ".bfloat16")
register(
    in_launch(_runs_function),
    *("torch.utils.checkpoint.checkpoint", "absl.app.run", "detectron2.engine.launch"),
    *("atexit.register", "fastapi.FastAPI"),
    *("gradio.Interface", "gradio.ChatInterface", ".click"),
    *(".map", ".imap", ".imap_unordered", ".starmap", ".apply_async"),
)
