"""ROC2xx: the fields of `torch.version`."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from rocm_lsp.knowledge.entries import Verdict
from rocm_lsp.rules.abilities import BFLOAT16, COLLECTIVES, MIXED_PRECISION, withheld
from rocm_lsp.rules.comparisons import numbers_in, sides_of
from rocm_lsp.rules.context import Context, came_from
from rocm_lsp.rules.definition import Report, register, rule
from rocm_lsp.rules.editing import Editor
from rocm_lsp.rules.evidence import condition_around, facts_of, knows_rocm, uses, uses_other_runtime
from rocm_lsp.rules.model import Fix
from rocm_lsp.rules.no_gpu import asks_for_bfloat16, branch_taken, takes_for_no_gpu
from rocm_lsp.rules.outcomes import here_or_in_callers
from rocm_lsp.rules.safety.handlers import handled, ready_for
from rocm_lsp.semantics.domain.events import (
    Binding,
    Call,
    Comparison,
    Event,
    Failure,
    Literal,
    Test,
    Use,
)
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Const, Seq, Site, Value
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.semantics.python.operators import CUDA_SUFFIX
from rocm_lsp.syntax.nodes import dotted_name, is_constant
from rocm_lsp.text.edits import Edit
from rocm_lsp.text.patterns import regex

CUDA, HIP, ROCM = (f"torch.version.{field}" for field in ("cuda", "hip", "rocm"))

_PACKED = {64, 71}
"""The samples of HIP's version, as `major * 10 + minor`."""
_NONE_IN_NAME = regex(r"(?<![a-z])cu(?:da)?[_-]?None")
_ROCM_THEN_NUMBER = regex(r"rocm[ _-]?(?:version|release)?[ :=v]*\d", re.IGNORECASE)
_ROCM_VERSION_NAME = regex(r"rocm_?(?:ver|major|minor|release)|version_?rocm", re.IGNORECASE)


def _causes(failure: Failure, name: str) -> list[tuple[Site, str]]:
    return [cause for value in failure.values for cause in came_from(value, name)]


def _is_none(failure: Failure, name: str) -> bool:
    """Whether an operand from this field is None where the operation fails."""
    return any(
        any(origin.name == name for origin in leaf.origins) and Const(None) in leaf.atoms(mask)
        for value in failure.values
        for mask, leaf in value.leaves(failure.reach)
    )


@rule("ROC201", "cuda-version-is-none", Verdict.BREAKS, Failure, Literal)
def cuda_version_is_none(context: Context, event: Failure | Literal) -> Iterator[Report]:
    """`torch.version.cuda` is used as a string, but is `None` on ROCm.

    Splitting, parsing, converting or ordering it raises, even though the GPU works.
    `torch.cuda.is_available()` is no guard, since it is true on ROCm. A name or URL that comes
    out with `cuNone` in it is reported as `differs`.

    ```python
    major = int(torch.version.cuda.split(".")[0])
    ```

    Test the field for `None` first, and decide what ROCm should do instead.
    """
    advice = "Test it for `None` first."
    if isinstance(event, Literal):
        if not (causes := came_from(event.value, CUDA)) or knows_rocm(context):
            return
        for _, text, _ in event.value.strings(context.targets(event)):
            if (name := _NONE_IN_NAME.search(text)) and _locates(text):
                message = f"`torch.version.cuda` is `None` on ROCm, so this has `{name[0]}` in it."
                yield Report(f"{message} {advice}", api(CUDA), None, 0, Verdict.DIFFERS, causes)
    elif (_is_none(event, CUDA) or _is_none_as_text(event)) and context.fatal(event):
        message = f"`torch.version.cuda` is `None` on ROCm, so this raises {event.exception}."
        yield Report(f"{message} {advice}", api(CUDA), causes=_causes(event, CUDA))


def _is_none_as_text(failure: Failure) -> bool:
    """`str` gets past the `None`, and parsing then fails on the word."""
    texts = (text for value in failure.values for _, text, _ in value.all_strings(failure.reach))
    return bool(_causes(failure, CUDA)) and "None" in texts


def _locates(text: str) -> bool:
    """Whether it names something to fetch or load. In a label or a key, `None` does no harm."""
    return re.search(r"://|\.(?:whl|so)\b|==|\+cuNone", text) is not None


@rule("ROC202", "cuda-version-as-gpu-test", Verdict.DIFFERS, Test, Binding)
def cuda_version_as_gpu_test(context: Context, event: Test | Binding) -> Iterator[Report]:
    """`torch.version.cuda` is taken to say whether there is a GPU, so ROCm counts as having none.

    The field is a sound test for an NVIDIA build. It is reported only where the other outcome is
    the CPU or "no GPU", or goes without bfloat16, mixed precision or the `"nccl"` backend, with no
    arm for HIP beside it. The same goes for `"+cu"` in `torch.__version__`.

    ```python
    device = "cuda" if torch.version.cuda else "cpu"
    ```

    The fix asks `torch.cuda.is_available()`. It is unsafe because a CUDA build on a machine with
    no GPU then takes the other arm. A lost feature gets no fix, since not every AMD GPU has each.
    """
    facts = Value((), facts_of(event))
    causes = came_from(facts, CUDA, CUDA_SUFFIX) if facts.origins else []
    if not causes or not (targets := context.targets(event)):
        return
    is_no_gpu = takes_for_no_gpu(context, event, targets)
    lost = "" if is_no_gpu else _feature_lost(context, event, targets)
    if not (is_no_gpu or lost) or knows_rocm(context):
        return
    if here_or_in_callers(context, uses_other_runtime):
        return
    site = causes[0][0]
    is_operand = isinstance(event, Binding) or isinstance(event.owner, ast.BoolOp)
    node = site.node if is_operand and context.is_here(site) else event.node
    name, fact = (
        (CUDA, "is `None`") if came_from(facts, CUDA) else ("torch.__version__", "has no `+cu`")
    )
    if lost:
        message = (
            f"`{name}` {fact} on ROCm, so this turns off {lost} on AMD GPUs that have it. "
            "Add an arm for `torch.version.hip`."
        )
        yield Report(message, api(name), node, causes=causes)
    else:
        message = (
            f"`{name}` {fact} on ROCm, so a working AMD GPU is taken for no GPU. "
            "Ask `torch.cuda.is_available()`, or add an arm for `torch.version.hip`."
        )
        fixes = partial(_ask_is_available, context, site)
        yield Report(message, api(name), node, causes=causes, fixes=fixes)


def _feature_lost(context: Context, event: Test | Binding, targets: int) -> str:
    """What NVIDIA gets and the targets do not, though it would run on them."""
    answers: list[Event] = [event]
    if isinstance(event, Test):
        if not (branch := branch_taken(context, event, targets)):
            return ""
        linux = targets & ~context.worlds.by_platform.get("windows", 0)
        if loss := withheld(branch, linux, BFLOAT16, MIXED_PRECISION, COLLECTIVES):
            return loss[0].name
        answers = branch.taken.events
    for answer in answers:
        if isinstance(answer, Binding) and asks_for_bfloat16(answer.name):
            atoms = answer.value.atoms(targets & answer.reach)
            if atoms and all(isinstance(atom, Const) and not atom.value for atom in atoms):
                return BFLOAT16.name
    return ""


def _ask_is_available(context: Context, site: Site) -> list[Fix]:
    use = next((use for use in context.events(Use) if use.node is site.node), None)
    editor = Editor(context)
    if use is None or (torch := editor.module_name("torch", use)) is None:
        return []
    node, text = use.node, f"{torch.name}.cuda.is_available()"
    parent = context.parent(node)
    if isinstance(parent, ast.Compare) and is_constant(parent.comparators[0], None):
        negated = isinstance(parent.ops[0], ast.Is | ast.Eq)
        node, text = parent, f"not {text}" if negated else text
    elif getattr(parent, "test", None) is not node and not isinstance(parent, ast.UnaryOp):
        return []
    if isinstance(both := context.parent(node), ast.BoolOp):
        if len(both.values) == 2 and text in map(editor.text, both.values):
            node = both  # It is asked already.
    if sum(use.name == CUDA for use in context.events(Use)) > 1:
        return []  # The arm goes on to use the version, which ROCm does not have.
    unsafe = "a CUDA build on a machine with no GPU then takes the other arm"
    return [
        Fix("Ask `torch.cuda.is_available()`", (editor.replace(node, text), *torch.edits), unsafe)
    ]


@rule("ROC203", "hip-version-parsed", Verdict.BREAKS, Failure, Call)
def hip_version_parsed(context: Context, failure: Failure | Call) -> Iterator[Report]:
    """`torch.version.hip` is parsed in a way that its format does not allow.

    It has three fields, and through torch 2.9 the last ends in a git hash, as in
    `6.4.43482-0f2d60242`.

    ```python
    hip = packaging.version.parse(torch.version.hip)
    ```

    The fix cuts the hash off. It is safe where only ROCm reaches the line.
    """
    if isinstance(failure, Call):
        yield from _hash_as_local_version(context, failure)
        return
    if failure.exception not in ("ValueError", "InvalidVersion"):
        return
    if not (causes := _causes(failure, HIP)) or not (worlds := context.fatal(failure)):
        return
    if worlds & context.worlds.newest:
        message = (
            "`torch.version.hip` has three fields, as in `7.1.25421`, so this raises ValueError. "
            "Read the first two as integers."
        )
        yield Report(message, api(HIP), causes=causes)
    else:
        message = (
            f"`torch.version.hip` ends in a git hash, so this raises {failure.exception}. "
            "Cut it at the first `-`."
        )
        yield Report(
            message,
            api(HIP),
            worlds=worlds,
            causes=causes,
            fixes=lambda: _cut_hash(context, causes[0][0]),
        )


def _hash_as_local_version(context: Context, call: Call) -> Iterator[Report]:
    for value in call.operands()[:1] if call.callee.startswith("packaging.version.") else ():
        if causes := came_from(value, HIP):
            texts = value.strings(context.unprotected(call, "InvalidVersion"))
            if worlds := union(mask for mask, text, _ in texts if "+" in text):
                message = (
                    "The hash in `torch.version.hip` can be empty, and a version that ends in `+` "
                    "raises InvalidVersion. Cut it at the first `-`."
                )
                yield Report(message, api(HIP), None, worlds, Verdict.ADVICE, causes)


def _cut_hash(context: Context, site: Site) -> list[Fix]:
    use = next((use for use in context.events(Use) if use.node is site.node), None)
    if use is None:
        return []
    editor = Editor(context)
    edit = Edit.insert(editor.span(use.node).end, f".split({editor.string('-', use.node)})[0]")
    if not context.reach(use) & ~context.worlds.amd:
        return [Fix("Cut the hash off the HIP version", (edit,))]
    if context.call_taking(use.node) or isinstance(context.parent(use.node), ast.Attribute):
        return [Fix("Cut the hash off the HIP version", (edit,), "the field is `None` off ROCm")]
    return []


@rule("ROC204", "hip-version-as-rocm-version", Verdict.ADVICE, Literal, Binding, Comparison)
def hip_version_as_rocm_version(
    context: Context, event: Literal | Binding | Comparison
) -> Iterator[Report]:
    """`torch.version.hip` is taken for the ROCm version, from which it can differ.

    ROCm 10.0 has HIP 7.15, so a test for ROCm 10 never holds, which is `differs`. A library name or
    an index URL that is built from the wrong one points at nothing. With a minor version above 9,
    `major * 10 + minor` goes wrong too.

    ```python
    print(f"ROCm {torch.version.hip}")
    ```

    From torch 2.10, `torch.version.rocm` has the ROCm version. The fix prefers it where it exists.
    """
    if isinstance(event, Comparison):
        yield from _held_against_rocm(context, event)
        return
    if not event.value.origins or not (causes := came_from(event.value, HIP)):
        return
    packed = numbers_in(event.value, context.worlds.amd) if isinstance(event, Binding) else []
    if packed and set(packed) <= _PACKED and context.targets(event):
        message = "HIP's minor version goes above 9, so 7.15 comes out as 85. Keep it a tuple."
        yield Report(message, api(HIP), causes=causes)
        return
    if isinstance(event, Literal):
        texts = (text for _, text, atom in event.value.strings(context.worlds.amd) if atom.sample)
        mistaken = any(_ROCM_THEN_NUMBER.search(t) and "hip" not in t.lower() for t in texts)
    else:
        mistaken = bool(_ROCM_VERSION_NAME.search(event.name)) and _is_version(event.value)
    if mistaken and context.targets(event) and not uses(context, ROCM):
        message = (
            "`torch.version.hip` is HIP's version, which can differ from ROCm's. "
            "Prefer `torch.version.rocm`, which exists from torch 2.10."
        )
        site = causes[0][0]
        node = site.node if context.is_here(site) else event.node
        yield Report(
            message, api(HIP), node, causes=causes, fixes=lambda: _prefer_rocm(context, site)
        )


def _held_against_rocm(context: Context, event: Comparison) -> Iterator[Report]:
    causes, own, other = sides_of(event, HIP)
    if not causes or not (targets := context.targets(event)) or uses(context, ROCM):
        return
    if _major(own, targets) in (6, 7) and _major(other, targets) == 10:
        message = (
            "ROCm 10 has HIP 7.15 or later, so `torch.version.hip` never gets to 10. "
            "Read `torch.version.rocm`."
        )
        yield Report(message, api(HIP), verdict=Verdict.DIFFERS, causes=causes)


def _major(value: Value, worlds: Mask) -> int | None:
    atoms = (atom for mask, leaf in value.leaves(worlds) for atom in leaf.atoms(mask))
    first = next((str(atom.value) for atom in atoms if isinstance(atom, Const)), "")
    return int(major) if (major := first.partition(".")[0]).isdecimal() and len(major) < 3 else None


def _is_version(value: Value) -> bool:
    return any(isinstance(a, Seq) or (isinstance(a, Const) and a.sample) for a in value.atoms())


def _read_rocm(editor: Editor, node: ast.Attribute) -> str:
    return f"getattr({editor.text(node.value)}, {editor.string('rocm', node)}, None)"


def _prefer_rocm(context: Context, site: Site) -> list[Fix]:
    if not context.is_here(site) or not isinstance(node := site.node, ast.Attribute):
        return []
    editor = Editor(context)
    edit = editor.replace_loosely(node, f"{_read_rocm(editor, node)} or {editor.text(node)}")
    return [
        Fix("Prefer `torch.version.rocm`", (edit,), "the value changes on ROCm from torch 2.10")
    ]


@rule("ROC205", "rocm-version-too-new", Verdict.BREAKS, Failure)
def rocm_version_too_new(context: Context, failure: Failure) -> Iterator[Report]:
    """`torch.version.rocm` is read where torch may be older than 2.10, which added it.

    ```python
    print(torch.version.rocm)
    ```

    Set `min-torch` if the project needs 2.10 anyway. The fix reads the field with `getattr`. It is
    safe where the value is only tested or shown; elsewhere `None` would fail further on.
    """
    missing = failure.cause is not None and failure.cause.name == ROCM
    # A bare name was imported, and is reported there.
    if missing and context.fatal(failure) and not isinstance(failure.node, ast.Name):
        message = (
            f"`torch.version.rocm` raises {failure.exception} before torch 2.10. "
            "Read it with `getattr`, or set `min-torch`."
        )
        yield Report(message, api(ROCM), fixes=lambda: _read_safely(context, failure.node))
    elif not missing and (worlds := context.fatal(failure)) and _is_none_on(failure, worlds):
        message = (
            "`torch.version.rocm` is missing before torch 2.10, so this gets `None`. "
            "Fall back on `torch.version.hip`."
        )
        yield Report(message, api(ROCM), causes=_causes(failure, ROCM))


def _is_none_on(failure: Failure, worlds: int) -> bool:
    return bool(_causes(failure, ROCM)) and any(
        Const(None) in v.atoms(worlds) for v in failure.values
    )


def _read_safely(context: Context, node: ast.AST) -> list[Fix]:
    parent = context.parent(node)
    if not isinstance(node, ast.Attribute) or isinstance(parent, ast.Attribute | ast.Subscript):
        return []  # None would only fail in a less clear way.
    editor = Editor(context)
    call = context.call_taking(node)
    harmless = (
        getattr(parent, "test", None) is node
        or isinstance(parent, ast.FormattedValue | ast.UnaryOp)
        or (isinstance(parent, ast.BoolOp) and parent.values[0] is node)
        or (isinstance(parent, ast.Compare) and "None" in editor.text(parent))
        or (isinstance(call, ast.Call) and dotted_name(call.func) == "print")
    )
    unsafe = handled(context, node, ready_for("AttributeError"))
    unsafe = unsafe if harmless else "the value is `None` before torch 2.10"
    edit = editor.replace(node, _read_rocm(editor, node))
    return [Fix("Read `torch.version.rocm` with `getattr`", (edit,), unsafe)]


@rule("ROC206", "version-as-skip-condition", Verdict.BREAKS, Failure)
def version_as_skip_condition(context: Context, failure: Failure) -> Iterator[Report]:
    """`torch.version.hip` is the condition of `skipif`, and pytest evaluates a string as code.

    On ROCm the test then fails with SyntaxError, where it was meant to be skipped.

    ```python
    @pytest.mark.skipif(torch.version.hip, reason="not on ROCm")
    def test_kernel(): ...
    ```

    The fix compares the field with `None`, which changes nothing on NVIDIA.
    """
    if failure.exception == "SyntaxError" and (causes := _causes(failure, HIP)):
        if context.fatal(failure):
            message = (
                "pytest evaluates this string as code, so on ROCm the test fails with "
                "SyntaxError. Write `torch.version.hip is not None`."
            )
            fixes = partial(_compare_with_none, context, causes[0][0], failure.node)
            yield Report(message, api(HIP), causes=causes, fixes=fixes)


def _compare_with_none(context: Context, site: Site, condition: ast.AST) -> list[Fix]:
    if not context.is_here(site) or condition_around(context, site.node) is not condition:
        return []
    if isinstance(context.parent(site.node), ast.UnaryOp):
        return []
    edit = Edit.insert(Editor(context).span(site.node).end, " is not None")
    return [Fix("Compare it with `None`", (edit,))]


REFUSAL = register(
    "ROC207",
    "refuses-rocm",
    Verdict.BREAKS,
    """The code stops a run on purpose, after a test of the machine that an AMD GPU fails.

    ```python
    if torch.version.hip:
        raise RuntimeError("This needs an NVIDIA GPU")
    ```

    Only [`plan`](plan.md) reports it, for the commands that get there. The line may be just what
    its author wants, so `check` and the editor leave it alone.
    """,
    only_in_plans=True,
)
