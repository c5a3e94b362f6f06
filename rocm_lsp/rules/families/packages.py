"""ROC1xx: packages that have no ROCm build, or a separate one."""

from collections.abc import Iterator

from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.context import Context, written_at
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.fixes.import_guard import guard_import, is_all_for
from rocm_lsp.rules.requirements import cuda_build, distribution
from rocm_lsp.rules.shared.installs import Install, Order, cuda_builds, read_order, system_builds
from rocm_lsp.semantics.domain.events import Call, Command, Failure
from rocm_lsp.semantics.domain.values import Const, Map, Seq, Value
from rocm_lsp.semantics.domain.vendors import is_guard
from rocm_lsp.semantics.project.installers import is_installer
from rocm_lsp.semantics.project.usages import is_test
from rocm_lsp.semantics.shell.programs import unwrapped
from rocm_lsp.syntax.readers.excerpts import Excerpt

_GUARD_THE_MODULE = "All of this module needs it, so guard the import of this module."
_SETUP = ("setuptools.setup", "distutils.core.setup")


@rule("ROC101", "nvidia-only-import", Verdict.BREAKS, Failure)
def nvidia_only_import(context: Context, failure: Failure) -> Iterator[Report]:
    """An import that an AMD machine reaches needs a package that exists only for NVIDIA GPUs.

    The import is not reported behind a vendor test, a test for the package's presence, or a
    handler for `ImportError`. A handler that installs the package and imports it again guards
    only the first import. The functions of a file that import one package are one problem.

    ```python
    import tensorrt as trt
    ```

    The fix guards the import, so that the module loads and code that needs the package fails
    with a message that names the ROCm alternative. It is unsafe because it ports nothing, and
    because the error comes later than before. There is none in a test, under a condition, if the
    package is used at import or by all of the module, or if an importer handles the failure. For
    an import in a function, an editor offers to add that message.
    """
    entry = failure.cause
    if entry and entry.kind is Kind.MODULE and entry.verdict.is_problem and context.fatal(failure):
        is_library = _is_library(context) and is_all_for(context, failure)
        yield Report(
            f"{entry.message} {_GUARD_THE_MODULE}" if is_library else entry.message,
            entry,
            worlds=context.fatal(failure),
            once=(entry.name, failure.function is None),
            verdict=entry.verdict,
            fixes=lambda: guard_import(context, failure, entry),
        )


def _is_library(context: Context) -> bool:
    module = context.module
    is_run = is_test(module.path) or module.is_script
    return not is_run and module.path.suffix == ".py"


@rule("ROC102", "needs-rocm-build", Verdict.ADVICE, Failure)
def needs_rocm_build(context: Context, failure: Failure) -> Iterator[Report]:
    """An imported package runs on ROCm only in a separate build, which may not be installed.

    ```python
    from flash_attn import flash_attn_func
    ```

    The message says where that build comes from. If the package is optional, import it where it
    is used, or behind a handler for `ImportError`.
    """
    entry = failure.cause
    if entry and entry.kind is Kind.MODULE and entry.verdict is Verdict.ADVICE:
        if context.fatal(failure) and not context.is_amd_arm(failure):
            yield Report(entry.message, entry, once=entry.name)


@rule("ROC103", "cuda-package-installed", Verdict.BREAKS, Command, Call)
def cuda_package_installed(context: Context, event: Command | Call) -> Iterator[Report]:
    """A CUDA build of a package is required or installed, on a path that an AMD machine takes.

    This covers dependency files, `setup.py`, Dockerfiles, scripts, notebooks and installs at run
    time. A file, an extra or a marker that is plainly meant for NVIDIA is a guard.

    `torch.cuda.is_available()` is true on ROCm, so it cannot choose between a CUDA and a CPU
    build. Calls of a project's own installing helper count too. A package that only needs its
    ROCm build is advice.

    ```python
    package = "onnxruntime-gpu" if torch.cuda.is_available() else "onnxruntime"
    subprocess.check_call([sys.executable, "-m", "pip", "install", package])
    ```

    Test `torch.version.cuda` for the CUDA build.
    """
    if event.in_helper:
        return
    targets = event.reach & context.worlds.amd
    if isinstance(event, Call) and event.callee in _SETUP:
        yield from _in_setup(context, event)
        return
    if isinstance(event, Command):
        order = read_order(unwrapped([Excerpt.at(word) for word in event.words])[1])
        orders = [order] if order and order.installs else []
    elif _has_text(event) and _installs(event):
        requested = (map(Excerpt.at, words) for words in _requested(event, targets))
        orders = [Order("install", [*words], is_system=False, by_pip=True) for words in requested]
    else:
        return
    platforms = [name for name, mask in context.worlds.by_platform.items() if mask & targets]
    for word, entry, message in (f for order in orders for f in _faults(context, order, platforms)):
        if context.targets(event) and (entry.verdict.is_problem or not context.is_amd_arm(event)):
            strings = (s for value in event.operands() for s in value.all_strings(targets))
            atom = next((atom for _, text, atom in strings if word in text), None)
            node = context.literal_or(atom, event.node) if atom else event.node
            causes = written_at(atom) if atom and not context.is_here(atom.site) else []
            yield Report(message, entry, node, verdict=entry.verdict, causes=causes)


def _faults(
    context: Context, order: Order, platforms: list[str]
) -> Iterator[tuple[str, Entry, str]]:
    if order.is_system:
        yield from ((word.text, e, e.message) for word, e in system_builds(order.arguments))
        return
    install, worlds = Install(by_pip=order.by_pip), context.worlds
    install.take(order.arguments, worlds.platforms)
    for word, entry, _ in cuda_builds(install, platforms):
        message = entry.message
        if entry is cuda_build(of_torch=True):
            # The checks of project files import the registry, which imports this module.
            from rocm_lsp.rules.project.packages import cuda_torch_message
            from rocm_lsp.rules.project.review import Review

            message = cuda_torch_message(Review("", worlds.gpus, worlds.platforms), install, None)
        yield word.text, entry, message


def _in_setup(context: Context, call: Call) -> Iterator[Report]:
    targets = context.targets(call)
    for value in _requirement_lists(call, targets):
        for _, text, atom in value.all_strings(targets):
            for entry in filter(None, map(distribution, text.splitlines())):
                node = context.literal_or(atom, call.node)
                yield Report(entry.message, entry, node, verdict=entry.verdict, once=(entry, atom))


def _requirement_lists(call: Call, worlds: int) -> Iterator[Value]:
    given = [(argument.keyword, argument.value) for argument in call.arguments]
    given += (
        pair for each in call.arguments if each.starred for pair in _items(each.value, worlds)
    )
    for keyword, value in given:
        if keyword in ("install_requires", "setup_requires"):
            yield value
        elif keyword == "extras_require":
            extras = list(_items(value, worlds))
            names = [name for name, _ in extras]
            yield from (each for name, each in extras if not is_guard(name, names))


def _items(value: Value, worlds: int) -> Iterator[tuple[str, Value]]:
    for mask, atom in value.alternatives:
        for key, item in atom.pairs if isinstance(atom, Map) and mask & worlds else ():
            yield from ((name, item.within(mask)) for _, name, _ in key.strings())


def _has_text(call: Call) -> bool:
    return any(any(argument.value.all_strings()) for argument in call.arguments)


def _installs(call: Call) -> bool:
    if (switch := call.argument(None, "install")) and switch.value.only() == Const(False):
        return False
    return is_installer(call)


def _requested(call: Call, worlds: int) -> Iterator[list[str]]:
    for argument in call.arguments:
        if not argument.keyword.startswith(("exclude", "desc")) and (
            argument is call.arguments[0] or argument.keyword or not _is_prose(argument.value)
        ):
            for text in _first_choices(argument.value, worlds, nested=False):
                yield [text] if distribution(text) else text.split()


def _is_prose(value: Value) -> bool:
    return any(" " in text and not text.startswith("-") for _, text, _ in value.strings())


def _first_choices(value: Value, worlds: int, nested: bool) -> Iterator[str]:
    """A sequence within a sequence lists alternatives, of which the first gets installed."""
    yield from (text for _, text, _ in value.strings(worlds))
    for mask, atom in value.alternatives:
        if isinstance(atom, Seq) and mask & worlds:
            for item in atom.items[: 1 if nested else None]:
                yield from _first_choices(item, mask & worlds, nested=True)
