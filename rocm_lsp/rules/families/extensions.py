"""ROC80x: building and loading native code."""

import ast
from collections.abc import Iterator
from functools import partial

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.abilities import shows_text
from rocm_lsp.rules.arms import Ending, branch_on
from rocm_lsp.rules.context import Context, came_from, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import (
    blocks_with,
    condition_around,
    events_in,
    facts_of,
    is_about_rocm,
    knows_rocm,
    uses,
    values_of,
)
from rocm_lsp.rules.fixes.nvcc_flags import flag_entry, omit_on_rocm
from rocm_lsp.rules.no_gpu import answers_gpu_question, branch_taken
from rocm_lsp.rules.outcomes import here_or_in_callers
from rocm_lsp.rules.shared.paths import (
    FINDERS,
    PathUse,
    Purpose,
    is_nvidias_path,
    missing_path,
    path_entry,
)
from rocm_lsp.rules.shared.rulings import reported
from rocm_lsp.rules.surroundings import (
    asks_for_amd,
    assigned_to,
    carried_to,
    named,
    per_block,
    reads_of,
    serves_wsl,
)
from rocm_lsp.semantics.domain.events import (
    Argument,
    Binding,
    Call,
    Command,
    Event,
    Failure,
    Literal,
    Test,
    Variable,
)
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Const, Map, Value
from rocm_lsp.semantics.domain.worlds import Mask
from rocm_lsp.semantics.models.processes import LOADERS
from rocm_lsp.semantics.shell.programs import tool
from rocm_lsp.syntax.nodes import last_name, text_in, walk

_EXTENSION = "torch.utils.cpp_extension."
_CUDA_HOME = f"{_EXTENSION}CUDA_HOME"
_BUILDERS = tuple(_EXTENSION + name for name in ("CUDAExtension", "load", "load_inline"))
_ROCM_BUILD = (f"{_EXTENSION}ROCM_HOME", f"{_EXTENSION}IS_HIP_EXTENSION")
_CARDS = "/sys/class/drm"
_PROBES = (
    *("exists", "lexists", "isdir", "isfile", "islink", "is_dir", "is_file", "is_symlink"),
    *("glob", "iglob", "listdir", "access"),
)


@rule("ROC801", "cuda-home", Verdict.DIFFERS, Test, Failure, Variable)
def cuda_home(context: Context, event: Test | Failure | Variable) -> Iterator[Report]:
    """`CUDA_HOME` decides whether or how GPU code is built, but it is `None` on ROCm.

    `CUDAExtension` works on ROCm, so a build that is skipped for want of `CUDA_HOME` silently
    loses its kernels. Joining a path to it raises. Reading the environment variable of that name
    is advice, unless its absence raises. So is a test that only reports a missing toolkit.

    ```python
    if CUDA_HOME is not None:
        extensions.append(CUDAExtension("ops", ["ops.cu"]))
    ```

    Accept `ROCM_HOME` as well.
    """
    if isinstance(event, Variable):
        entry = catalogue().get(Kind.VARIABLE, event.name)
        if entry and entry.name == "CUDA_HOME" and not event.value and context.targets(event):
            required = isinstance(event.node, ast.Subscript) and not context.enclosing(
                event.node, ast.Try
            )
            if not asks_for_amd(context):
                verdict = Verdict.BREAKS if required else Verdict.ADVICE
                yield Report(entry.message, entry, verdict=verdict, once=context.block)
        return
    values = [event.value] if isinstance(event, Test) else event.values
    causes = [cause for value in values for cause in came_from(value, _CUDA_HOME)]
    if not causes or not (entry := api(_CUDA_HOME)):
        return
    if isinstance(event, Failure):
        if context.fatal(event):
            yield Report(entry.message, entry, verdict=Verdict.BREAKS, causes=causes)
    elif (targets := context.targets(event)) and not (event.true & event.false & targets):
        site = causes[0][0]
        node = site.node if context.is_here(site) else None
        if not (event.true | event.false) & targets:
            return
        if _builds(context) and not _only_warns(context, event, targets):
            if not _builds_for_rocm(context):
                if not _only_refines(context, event, targets):
                    yield Report(entry.message, entry, node, causes=causes)
            elif _may_be_set(context, event):
                message = (
                    "Before torch 2.8 `CUDA_HOME` is set on ROCm too if the machine has a CUDA "
                    "toolkit, so it is no vendor test. Test `torch.version.cuda` as well."
                )
                yield Report(message, entry, node, verdict=Verdict.ADVICE, causes=causes)
        elif _complains(context, event, targets) and not asks_for_amd(context):
            message = (
                "`CUDA_HOME` is `None` on ROCm, so this reports a missing toolkit on a machine "
                f"that can build extensions. {entry.instead}"
            )
            yield Report(message, entry, node, verdict=Verdict.ADVICE, causes=causes)


def _may_be_set(context: Context, test: Test) -> bool:
    beside = events_in(context, condition_around(context, test.node))
    names = (origin.name for each in beside for origin in facts_of(each))
    is_old = context.worlds.latest & context.worlds.before((2, 8))
    return bool(is_old) and not any(name.startswith("torch.version.") for name in names)


def _only_warns(context: Context, test: Test, targets: Mask) -> bool:
    """Whether a message is all that tells the arms apart."""
    branch = branch_taken(context, test, targets)
    if not branch or branch.taken.stops or not branch.taken.nodes:
        return False
    missed = (each for each in branch.other.nodes if not isinstance(each, ast.Return) or each.value)
    calls = (each.value if isinstance(each, ast.Expr) else None for each in branch.taken.nodes)
    return not any(missed) and all(any(map(shows_text, context.events_at(e, Call))) for e in calls)


def _only_refines(context: Context, test: Test, targets: Mask) -> bool:
    """Whether the target misses only a look into the toolkit or nvcc's flags, and still builds."""
    branch = branch_taken(context, test, targets)
    if not branch or branch.taken.nodes or branch.other.ending is not Ending.GOES_ON:
        return False
    builds = [each for each in context.events(Call) if each.callee in _BUILDERS]
    skipped = branch.other.events
    values = [value for each in skipped for value in values_of(each)]
    texts = [text for value in values for _, text, _ in value.all_strings()]
    return (
        any(map(context.targets, builds))
        and not any(each in skipped for each in builds)
        and (any(came_from(value, _CUDA_HOME) for value in values) or any(map(flag_entry, texts)))
        and not any(text.endswith(".cu") for text in texts)
    )


def _builds(context: Context) -> bool:
    """Whether the file builds an extension, or gathers the sources of one."""
    for other in (
        each for word in ("cpp_ext", "load", ".cu") for each in blocks_with(context, word)
    ):
        bound = (t for each in other.events(Binding) for _, t, _ in each.value.all_strings())
        if any(name in _BUILDERS or name.endswith(".cu") for name in (*named(other), *bound)):
            return True
    return any(name in _BUILDERS for each in blocks_with(context, "CUDAE") for name in named(each))


def _builds_for_rocm(context: Context) -> bool:
    """Whether the file decides anything by ROCm. To print its version is no decision."""
    words = ("hip", "HIP", "rocm", "ROCM")
    for other in (context, *(each for word in words for each in blocks_with(context, word))):
        decisions = (e for e in other.evaluation.events if isinstance(e, Test | Binding | Variable))
        if uses(other, *_ROCM_BUILD) or any(map(is_about_rocm, decisions)):
            return True
    return False


def _complains(context: Context, test: Test, targets: Mask) -> bool:
    """Whether the arm that the targets take has a message."""
    if not isinstance(owner := test.owner, ast.If | ast.IfExp | ast.Assert):
        return False
    branch = branch_on(context, owner.test, bool(test.true & targets))
    arm = branch.taken.walk() if branch and not branch.taken.is_rest else ()
    return any(" " in text_in(node) for node in arm) or _only_warns(context, test, targets)


@rule("ROC802", "nvcc-flag", Verdict.BREAKS, Call)
def nvcc_flag(context: Context, call: Call) -> Iterator[Report]:
    """An nvcc flag is passed to an extension build, and reaches the HIP compiler unfiltered.

    A flag that the compiler accepts and ignores is advice.

    ```python
    CUDAExtension("ops", ["ops.cu"], extra_compile_args={"nvcc": ["-O3", "--use_fast_math"]})
    ```

    The fix leaves the flag out on ROCm, with its value and the nvcc flags beside it. It does not
    translate them: `-ffast-math`, for one, means something else. There is none unless `torch` has
    been imported by then, since a build may start without it.
    """
    if call.callee not in _BUILDERS or not (targets := context.targets(call)):
        return
    for argument in call.arguments:
        for _, text, atom in _device_flags(argument, targets):
            if entry := flag_entry(text):
                node = context.literal_or(atom, call.node if call.in_helper else argument.node)
                fixes = partial(omit_on_rocm, context, atom)
                leader = _first_in_list(atom) if entry.verdict.is_problem else None
                causes, once = written_at(atom), (call, (leader or entry).name)
                yield Report(entry.message, entry, node, 0, entry.verdict, causes, fixes, once)


def _first_in_list(flag: Const) -> Entry | None:
    """The flags of one list that the compiler rejects are left out together."""
    listed = flag.site.block.tree.parent(flag.site.node) if flag.site else None
    written = map(text_in, listed.elts if isinstance(listed, ast.List) else ())
    return next((e for e in filter(None, map(flag_entry, written)) if e.verdict.is_problem), None)


def _device_flags(argument: Argument, worlds: Mask) -> Iterator[tuple[Mask, str, Const]]:
    if argument.keyword not in ("extra_compile_args", "extra_cuda_cflags"):
        return
    for mask, atom in argument.value.alternatives:
        lists = [Value(((mask, atom),))]
        if isinstance(atom, Map):
            lists = [
                flags for key, flags in atom.pairs if any(t == "nvcc" for _, t, _ in key.strings())
            ]
        for flags in lists:
            yield from flags.all_strings(mask & worlds)


@rule("ROC803", "cuda-library", Verdict.BREAKS, Failure, Call)
def cuda_library(context: Context, event: Failure | Call) -> Iterator[Report]:
    """One of NVIDIA's shared libraries is loaded or linked, and an AMD machine does not have it.

    ```python
    runtime = ctypes.CDLL("libcudart.so")
    ```

    The message names ROCm's counterpart, whose functions have other names.
    """
    if isinstance(event, Failure):
        entry = event.cause
        if entry and entry.kind is Kind.LIBRARY and context.fatal(event):
            yield Report(entry.message, entry)
    elif event.callee in LOADERS and event.arguments:
        yield from _unfound(context, event, event.arguments[0].value)
    elif event.callee in _BUILDERS:
        for argument in event.arguments:
            if argument.keyword in ("libraries", "extra_ldflags", "extra_link_args"):
                for _, text, atom in argument.value.all_strings(context.targets(event)):
                    entry = catalogue().get(Kind.LIBRARY, text.removeprefix("-l"))
                    if entry and entry.verdict is Verdict.BREAKS:
                        node = context.literal_or(atom, argument.node)
                        yield Report(entry.message, entry, node, causes=written_at(atom))


def _unfound(context: Context, load: Call, path: Value) -> Iterator[Report]:
    """A test of what `find_library` gave guards the load, unless a general helper makes it."""
    for origin in sorted(path.origins, key=lambda each: each.name):
        entry = catalogue().get(Kind.LIBRARY, origin.name)
        if not (entry and entry.verdict is Verdict.BREAKS and origin.on_target):
            continue
        is_none = Const(None) in path.atoms(context.targets(load))
        is_handed = load.in_helper and entry.replacement and not load.caught
        if is_none or (
            is_handed and context.targets(Event(load.node, reach=-1, function=load.function))
        ):
            if not asks_for_amd(context):
                yield Report(
                    f"{entry.text} `find_library` then gives `None`. {entry.instead}", entry
                )


@rule("ROC804", "nvidia-path", Verdict.DIFFERS, Literal)
def nvidia_path(context: Context, event: Literal) -> Iterator[Report]:
    """A path of NVIDIA's toolkit or driver is used, and an AMD machine does not have it.

    A test of whether the path exists is a vendor test, unless it is taken to say whether there is
    a GPU. A path that is only a default, or goes into an environment variable, is advice.

    ```python
    gpu_count = len(glob.glob("/dev/nvidia[0-9]*"))
    ```
    """
    return _missing_path("ROC804", context, event)


@rule("ROC805", "fixed-rocm-path", Verdict.ADVICE, Literal)
def fixed_rocm_path(context: Context, event: Literal) -> Iterator[Report]:
    """ROCm is expected at a fixed path, which a working machine may not have.

    pip installs ROCm into the environment and not into `/opt/rocm`, and WSL has no `/dev/kfd`.
    A default is not reported, nor is a path in an image, which knows where its own ROCm is. A
    search of `/sys/class/drm` for AMD's cards finds none under WSL, which is `differs`.

    ```python
    version = Path("/opt/rocm/.info/version").read_text()
    ```

    `torch.utils.cpp_extension.ROCM_HOME` finds every kind of install.
    """
    for _, text, _ in event.value.strings(event.reach & context.worlds.amd):
        if text.endswith("version-dev") and (entry := catalogue().get(Kind.PATH, text)):
            if context.targets(event) and not any(
                n.endswith("version") for n in named(context) if "/" in n
            ):
                yield Report(entry.message, entry)
    yield from _missing_path("ROC805", context, event)


def _missing_path(code: str, context: Context, event: Literal) -> Iterator[Report]:
    texts = (text for _, text, _ in event.value.strings(event.reach & context.worlds.amd))
    words = (word for text in texts if "/" in text for word in _words(context, event, text))
    entry = next(filter(None, map(path_entry, words)), None)
    if not entry or is_nvidias_path(entry) != (code == "ROC804") or not context.targets(event):
        return
    if is_nvidias_path(entry):
        has_other_route = asks_for_amd(context)
    elif entry.fails_on == "wsl":
        has_other_route = "wsl" not in context.worlds.platforms or serves_wsl(context)
    else:
        has_other_route = _finds_rocm(context)
    purpose = _purpose(context, event, entry)
    if entry.name == _CARDS:
        if not has_other_route and _lists_amd_cards(context):
            yield Report(entry.message, entry, verdict=Verdict.DIFFERS, once=entry)
        return
    # Reading the variable that it stands in for is ROC801.
    if purpose is not Purpose.CANDIDATE or not _falls_back(context):
        once = None if purpose is Purpose.COUNTED else context.block
        yield from reported(code, missing_path(PathUse(entry, purpose, has_other_route)), once=once)


def _lists_amd_cards(context: Context) -> bool:
    """By AMD's vendor id, in a file that has no other way for WSL."""
    has_id = any("0x1002" in named(each) for each in blocks_with(context, "0x1002"))
    others = (each for word in ("wsl", "WSL", "torch.cuda") for each in blocks_with(context, word))
    return has_id and not any(map(serves_wsl, others)) and not knows_rocm(context)


def _words(context: Context, event: Literal, text: str) -> list[str]:
    """Those of a command line. Any other text with a space is prose."""
    if " " not in text:
        return [text]
    words = text.split()
    return words if event.node in _command_lines(context) or tool(words[0]) else []


@per_block
def _command_lines(context: Context) -> set[ast.AST]:
    atoms = (atom for each in context.events(Command) for _, _, atom in each.value.strings())
    return {atom.site.node for atom in atoms if atom.site}


@per_block
def _falls_back(context: Context) -> bool:
    return here_or_in_callers(context, _reads_cuda_home)


def _reads_cuda_home(context: Context) -> bool:
    reads = (each.name for each in context.events(Variable) if each.value is None)
    return any(name in ("CUDA_HOME", "CUDA_PATH") for name in reads)


@per_block
def _finds_rocm(context: Context) -> bool:
    names = (name.partition(".")[0] for name in named(context))
    is_sought = "shutil.which" in named(context) or not FINDERS.isdisjoint(names)
    return is_sought or uses(context, _ROCM_BUILD[0])


def _purpose(context: Context, event: Literal, entry: Entry) -> Purpose:
    if answers_gpu_question(context, event, amd_counts=not is_nvidias_path(entry)):
        return Purpose.COUNTED
    reached, names = carried_to(context, event.node)
    is_fallback = bool(names) and len(assigned_to(context, names[0])) > 1
    is_used = not names or any(reads_of(context, name) for name in names)
    for name in names[:1] if event.function is None and is_nvidias_path(entry) else ():
        for other in blocks_with(context, name):
            if other.block is not context.block and (reads := reads_of(other, name)):
                reached, is_used = reached + carried_to(other, *reads)[0], True
    made = (call for node in reached for call in context.events_at(node, Call))
    calls = [last_name(n.func) for n in reached if isinstance(n, ast.Call)]
    calls += (call.callee.rpartition(".")[2] for call in made if call.in_helper)
    is_last_resort = entry.name.startswith("/usr") and _falls_back(context)
    if is_last_resort or _is_candidate(context, event.node):
        return Purpose.CANDIDATE
    if any(name in _PROBES for name in calls):
        return Purpose.TESTED
    if entry.name.startswith(("/dev", "/proc")):
        is_used = "open" in calls and not context.enclosing(event.node, ast.Try)
    is_weak = is_fallback or not is_used or "getenv" in calls or "get" in calls
    return Purpose.MENTIONED if is_weak else Purpose.NEEDED


def _is_candidate(context: Context, node: ast.AST) -> bool:
    if isinstance(context.parent(node), ast.BoolOp | ast.arguments):
        return True
    listed = context.parent(node)
    if isinstance(listed, ast.List | ast.Tuple) and context.keyword_of(listed).endswith("_dirs"):
        return True  # A search passes over a folder that is not there.
    holder = context.enclosing(node, ast.Call, ast.Assign, ast.AugAssign)
    if isinstance(holder, ast.Call):
        keyword = context.keyword_of(node)
        function = last_name(holder.func)
        return keyword == "default" or function in ("get", "getenv", "setdefault", "putenv")
    target = (
        holder.targets[0] if isinstance(holder, ast.Assign) else getattr(holder, "target", None)
    )
    if not isinstance(target, ast.Subscript):
        return False
    keys = map(text_in, walk(target.slice))
    return any(map(str.isupper, keys))  # An environment variable.
