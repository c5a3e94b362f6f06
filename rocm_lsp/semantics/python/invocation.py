"""Decides which summary a call of a project's function needs, if any."""

from __future__ import annotations

import ast
from itertools import chain

from msgspec.structs import replace

from rocm_lsp.semantics.domain import guesses
from rocm_lsp.semantics.domain.events import Argument
from rocm_lsp.semantics.domain.frames import (
    ALL_STORES,
    NO_STORES,
    THOROUGH,
    Frame,
    callees_in,
    catches,
)
from rocm_lsp.semantics.domain.queries import FAIL, STOP, Need, Query
from rocm_lsp.semantics.domain.summaries import NOTHING_KNOWN, Request, Summary
from rocm_lsp.semantics.domain.taint import is_data, is_notable, may_give_data, tells_apart
from rocm_lsp.semantics.domain.values import (
    UNKNOWN,
    Atom,
    Axis,
    Class,
    Closure,
    Const,
    Function,
    Given,
    Imported,
    Instance,
    Map,
    Partial,
    Ref,
    Seq,
    Unknown,
    Value,
    is_record,
    just,
    unknown,
)
from rocm_lsp.semantics.python import calls, launched, objects, options, summaries
from rocm_lsp.syntax.binders import has_exit
from rocm_lsp.syntax.blocks import Block
from rocm_lsp.syntax.flow import CHANGING_METHODS
from rocm_lsp.syntax.masking import mask
from rocm_lsp.syntax.nodes import dotted_name, names_in, parameters_of
from rocm_lsp.syntax.words import IMPLICIT
from rocm_lsp.text.patterns import regex

_PLAIN = (bool, int, str, type(None))
_LONGEST_CONSTANT = 40
_MOST_BRIEF_STEPS = 256
"""Of a function that is worked out again for each set of constants."""
MOST_SPECULATIVE_STEPS = 4_000
"""Of a definition. Past them, objects and closures are no longer followed into calls."""
_CHANGED = regex(rf"(\w+)\.(?:{'|'.join(CHANGING_METHODS)})\(|\n +\w+\((\w+)[,)]")
_WARPS_OPTION = "num_warps"
_ASKS_AFTER_TORCH = regex(r"torch|[<>=]*\d+\.\d+[\w.]*")


def follow(
    frame: Frame,
    node: ast.AST,
    function: Function | Closure,
    arguments: list[Argument],
    label: str,
    result_used: bool = True,
) -> Value:
    if isinstance(function, Closure):
        if function.is_live:
            function.calls.append((frame.reach, [each.given for each in arguments]))
        if frame.evaluation.launch:
            launched.enter_closure(frame, node, function, arguments)
    else:
        objects.forget_stores(frame, node, function)
        if frame.evaluation.launch:
            return launched.enter(frame, node, function, arguments)
    result = _outcome(frame, node, function, arguments, label, result_used)
    if result is not None and _leaves_presence_open(frame, result, arguments):
        return unknown(Axis.VENDOR)
    if result is None or not (result.origins or result.guards):
        is_method = isinstance(function, Function) and function.receiver is not None
        if result is None or is_method or any(isinstance(a, Unknown) for a in result.atoms()):
            if guess := guesses.by_name(frame, node, label, called=True):
                return guess
            doubt = calls.doubt_of(arguments)
            if result is None or (doubt and not is_notable(result)):
                return unknown(doubt)
    return result


def _leaves_presence_open(frame: Frame, result: Value, arguments: list[Argument]) -> bool:
    """Whether a helper is asked after a vendor's package, and may tell the target yes or no."""
    if not result.guards:
        return False
    texts = (text for each in arguments for _, text, _ in each.value.strings())
    answers = set(result.atoms(frame.reach & frame.worlds.amd))
    return answers == {Const(True), Const(False)} and any(map(guesses.names_vendor_thing, texts))


def _outcome(
    frame: Frame,
    node: ast.AST,
    function: Function | Closure,
    arguments: list[Argument],
    label: str,
    result_used: bool,
) -> Value | None:
    """None if nothing about the call can depend on the machine."""
    if isinstance(function, Closure):
        is_given = any(is_worth_passing(frame, each.value) for each in arguments)
        if not (is_given or frame.evaluation.depth == THOROUGH):
            is_own = not function.frame.is_helper and not frame.is_helper
            if not (result_used if is_own else _holds_something(frame, function, None)):
                return None
        need = Need.ANY if frame.follows_guards else Need.DATA
        own = query_of(frame)._replace(need=need, with_objects=frame.wants_objects)
        return _with_arguments(frame, node, function, arguments, own)
    # With nothing to go by but the machine, it is most likely a test of that.
    is_test = all(each.value.is_flag for each in arguments) and (
        function.receiver is None or function.module.is_seed(function.block)
    )
    query = query_for(frame, label, is_test=is_test)
    stops = FAIL if frame.evaluation.catchers or frame.minds_failures else STOP
    may_stop = _minds_stop(frame, label, is_test) and frame.advisor.may_stop(function, stops)
    if frame.is_one_vendors and (frame.is_helper or frame.evaluation.depth == THOROUGH):
        may_stop = may_stop or frame.advisor.always_stops(function)
    if not (may_stop or result_used) and (frame.is_helper or frame.follows_guards):
        may_stop = any(tells_apart(each.value) for each in arguments) and _may_insist(function)
    if not result_used and _fills_list(frame, function, arguments):
        return _with_arguments(frame, node, function, arguments, query_of(frame))
    is_needed = may_stop or (result_used and query is not None)
    # Where the result is not used, a guard that is passed can make no finding.
    keeps = is_needed or (frame.follows_guards and function.module.stores_of(function.block))
    given = (each.value for each in arguments if keeps or not _is_answer(each.value))
    passed = [
        value
        for value in given
        if is_worth_passing(frame, value, function.block, query)
        or ((query or may_stop) and _asks_after_torch(frame, value, function))
    ]
    if passed and not function.block.owner:
        filled = {each: objects.with_data(frame, each, function) for each in passed}
        arguments = [replace(e, value=filled.get(e.value, e.value)) for e in arguments]
        passed = [*filled.values()]
    is_shared = all(map(_is_plain, passed)) and not objects.reads_fields(function)
    # To name an expression is not to hide it.
    is_chosen = node is frame.chosen or (
        query is not None and function.module.is_thin(function.block)
    )
    is_chosen |= frame.evaluation.depth == THOROUGH and function.module.trait(
        function.block, _handles
    )
    if is_shared and not (passed or is_needed or is_chosen):
        return None
    is_named_test = is_chosen and not frame.is_helper and query and query.need is Need.ANY
    is_tested = node is frame.chosen or is_named_test
    is_thorough = may_stop or (frame.evaluation.depth == THOROUGH and is_tested)
    asked = stops if is_thorough else query or Query(Need.DATA, query_of(frame).depth)
    is_sizing = _may_size_launch(frame, function)
    if not is_shared or is_sizing:
        return _with_arguments(frame, node, function, arguments, asked, is_sizing=is_sizing)
    if not (may_stop or is_chosen or passed):
        if not (query and frame.advisor.may_matter(frame, function, query)):
            return None
    summary = _general(frame, function, arguments, asked, with_arguments=bool(passed))
    is_called_back = any(each.value.may_be(Function, Closure, Partial) for each in arguments)
    if summary.holds_closure or (summary.hands_out and is_called_back):
        return _with_arguments(frame, node, function, arguments, asked)
    return summaries.apply(frame, node, function, arguments, summary)


def _handles(function: Block) -> bool:
    """Whether it may take the errors of the body of a `with`."""
    return "yield" in function.code and ("except" in function.code or "with " in function.code)


def _fills_list(frame: Frame, function: Function, arguments: list[Argument]) -> bool:
    """As `add_flags(flags)` does, or `note_problems(reasons)` before `if reasons`."""
    module, block = function.module, function.block
    lists = [dotted_name(each.node) for each in arguments if each.value.may_be(Seq, Map)]
    if not lists or not module.trait(block, _changes_parameter):
        return False
    if frame.follows_guards and (frame.is_helper or not _deciding(frame).isdisjoint(lists)):
        return frame.is_one_vendors or frame.advisor.is_relevant(module, block, query_of(frame))
    return module.is_seed(block)


def _changes_parameter(function: Block) -> bool:
    """Itself, or by handing it on in a statement of its own."""
    return not function.parameters.isdisjoint(chain(*_CHANGED.findall(function.code)))


def _may_insist(function: Function) -> bool:
    """As `check(condition, message)` does."""
    return function.module.trait(function.block, has_exit)


def _with_arguments(
    frame: Frame,
    node: ast.AST,
    function: Function | Closure,
    arguments: list[Argument],
    query: Query,
    *,
    is_sizing: bool = False,
) -> Value:
    evaluation = frame.evaluation
    if evaluation.steps > MOST_SPECULATIVE_STEPS and not _is_given_answer(arguments):
        if isinstance(function, Closure):
            return unknown(calls.doubt_of(arguments))
        summary = _general(frame, function, arguments, query, with_arguments=False)
        return summaries.apply(frame, node, function, arguments, summary)
    if evaluation.exhausted:
        evaluation.cut_at = evaluation.cut_at or node
        return unknown(Axis.VENDOR)
    for argument in arguments:
        frame.retract(argument.node, argument.value)
    given, depth = tuple(each.given for each in arguments), evaluation.depth
    request = Request(function, query, depth, given, frame.caught(), frame.reach, True, is_sizing)
    summary = summaries.summary_of(request)
    evaluation.hands_out |= summary.hands_out
    evaluation.steps += summary.steps
    if summary.is_cut and _is_given_answer(arguments):
        evaluation.cut_at = evaluation.cut_at or node
    return summaries.apply(frame, node, function, arguments, summary)


def _is_given_answer(arguments: list[Argument]) -> bool:
    """Whether a call gets something of the machine's, and not just an object that leads to it."""
    return any(is_data(each.value) or tells_apart(each.value) for each in arguments)


def query_for(frame: Frame, label: str, *, is_test: bool = False) -> Query | None:
    """What a call's result or an attribute can be good for here. None if for nothing."""
    if frame.evaluation.launch:
        return Query(Need.ANY, NO_STORES)
    block, depth = frame.block, min(frame.evaluation.depth, ALL_STORES)
    is_summary = frame.is_helper and not frame.passed and not frame.home
    if is_summary and label and label not in block.slicer.outcome_names:
        if frame.evaluation.depth != THOROUGH or label not in block.slicer.effect_names:
            return None
    if (focus := frame.evaluation.focus) and label and not frame.home:
        if label not in focus.names and label not in focus.feeding:
            return None
    if not is_test and frame.follows_guards:
        is_test = frame.is_helper or not (label and block.name) or label in _deciding(frame)
    if is_test:
        return Query(Need.ANY, depth)
    # To tell whose method is called takes the class of a receiver that carries nothing.
    with_objects = frame.wants_objects or (focus is not None and label in focus.receivers)
    return frame.advisor.widened(frame, Query(Need.DATA, depth, with_objects))


def _deciding(frame: Frame) -> frozenset[str]:
    focus = frame.evaluation.focus
    return focus.names if focus else frame.block.slicer.deciding_names


def _minds_stop(frame: Frame, label: str, is_test: bool) -> bool:
    if frame.evaluation.catchers and (frame.follows_guards or is_test):
        return True
    is_thorough = frame.evaluation.depth == THOROUGH
    return is_thorough and (not label or frame.block.slicer.callees.words.has(label))


def _general(
    frame: Frame,
    function: Function,
    arguments: list[Argument],
    query: Query,
    *,
    with_arguments: bool,
) -> Summary:
    """The most general summary that tells all that this call does."""
    plain = function if objects.is_inherited(function) else function.unbound()
    request = summaries.request_for(plain, query)
    summary = NOTHING_KNOWN if with_arguments else summaries.summary_of(request)
    may_tell_more = summary.steps <= _MOST_BRIEF_STEPS and (summary.reads or summary.result.doubt)
    if with_arguments or (may_tell_more and _has_parameters(function.block)):
        request = request._replace(arguments=tuple(map(_shape, arguments)))
        summary = summaries.summary_of(request)
    caught = frame.caught()
    if any(catches(caught, each.exception) for each in summary.raises):
        summary = summaries.summary_of(request._replace(caught=caught))
    # The class knows what its methods store.
    return summary if with_arguments or not summary.changes else replace(summary, changes=())


def _is_plain(value: Value) -> bool:
    """Whether it holds no place in the code, so that all calls with it can share a summary."""
    atom = value.only()
    is_named = isinstance(atom, Ref) or (isinstance(atom, Instance) and not atom.fields)
    return is_named and not (atom and is_record(atom)) and not (value.origins or value.guards)


def _shape(argument: Argument) -> Given:
    value, atom = argument.value, argument.value.only()
    if not _is_plain(value):
        value = UNKNOWN
        if isinstance(atom, Const) and not atom.sample and isinstance(atom.value, _PLAIN):
            value = just(Const(atom.value)) if len(str(atom.value)) < _LONGEST_CONSTANT else UNKNOWN
    return Given(value, argument.keyword, argument.starred)


def _is_answer(value: Value) -> bool:
    atoms = (atom for _, atom in value.alternatives if not isinstance(atom, Unknown) or atom.fields)
    return all(isinstance(atom, Const) and isinstance(atom.value, bool) for atom in atoms)


def _has_parameters(block: Block) -> bool:
    named = parameters_of(block.definition) if block.definition else ()
    return any(each.arg not in ("self", "cls") for each, _ in named)


def is_worth_passing(
    frame: Frame, value: Value, callee: Block | None = None, query: Query | None = None
) -> bool:
    """Whether a callee may do something else with it than with an unknown value."""
    if value is UNKNOWN:
        return False
    if (
        frame.evaluation.launch
        or is_data(value)
        or tells_apart(value)
        or options.is_narrowed(value)
    ):
        return True
    atoms = [atom for _, leaf in value.leaves() for _, atom in leaf.alternatives]
    if any(_holds_something(frame, atom, callee) for atom in atoms):
        return True
    named = [just(a) for a in atoms if isinstance(a, Function | Class | Instance | Imported)]
    if not named:
        return False
    query = query or Query(Need.DATA, query_of(frame).depth)
    is_thorough = frame.evaluation.depth == THOROUGH
    if is_thorough and callee and callee.called_parameters and callees_in(value):
        return True
    # A large object hands itself to all and sundry.
    is_own = any(isinstance(a, Instance) and a.of.block is frame.block.owner for a in atoms)
    readers = [callee] if is_own else [callee, frame.block]
    attributes = frozenset().union(*(each.words.attributes for each in readers if each))
    return frame.advisor.exposes(named, attributes - IMPLICIT, query)


def _asks_after_torch(frame: Frame, value: Value, function: Function) -> bool:
    """As the number in `is_torch_newer_than("2.4")` does."""
    if not any(_ASKS_AFTER_TORCH.fullmatch(text) for _, text, _ in value.strings()):
        return False
    query = Query(Need.ANY, NO_STORES)
    return frame.advisor.is_relevant(function.module, function.block, query)


def _holds_something(frame: Frame, atom: Atom, callee: Block | None) -> bool:
    if isinstance(atom, Closure):
        return frame.follows_guards or _brings_data(frame, atom, set())
    if isinstance(atom, Partial):
        return frame.follows_guards or any(is_worth_passing(frame, e, callee) for e in atom.values)
    return isinstance(atom, Instance) and bool(atom.fields)


def _brings_data(frame: Frame, closure: Closure, seen: set[Closure]) -> bool:
    """In its own code, or by a name in that."""
    home, query = closure.frame, Query(Need.DATA, query_of(frame).depth)
    seen.add(closure)
    if not (text := closure.text) or may_give_data(text, mask(text)):
        return True
    names, outer = names_in(closure.node), home.module.globals(query.depth)
    for value in filter(None, (home.captured(name) or outer(name) for name in sorted(names))):
        inner = [a for _, leaf in value.leaves() for a in leaf.atoms() if isinstance(a, Closure)]
        if any(_brings_data(frame, each, seen) for each in inner if each not in seen):
            return True
        if not inner and frame.advisor.exposes([value], names, query):
            return True
    return False


def query_of(frame: Frame) -> Query:
    return Query(Need.ANY, min(frame.evaluation.depth, ALL_STORES))


def sizes_launch(frame: Frame) -> bool:
    """Whether plain numbers here may become a kernel's `num_warps`."""
    is_launch = not frame.is_helper and _WARPS_OPTION in frame.block.words.names
    return is_launch or frame.evaluation.sizes_launch


def _may_size_launch(frame: Frame, function: Function) -> bool:
    query = Query(Need.WARPS, query_of(frame).depth)
    return sizes_launch(frame) and frame.advisor.is_relevant(function.module, function.block, query)
