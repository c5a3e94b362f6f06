"""The shape of a catalogue entry. `data/*.toml` spells these fields in kebab-case."""

from datetime import date
from enum import Enum

from msgspec import Struct

Release = tuple[int, int]
"""A torch release, as major and minor. Written "2.4" in TOML."""


def release_name(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


class Verdict(str, Enum):
    BREAKS = "breaks"
    DIFFERS = "differs"
    DEPRECATED = "deprecated"
    ADVICE = "advice"
    WORKS = "works"
    UNVERIFIED = "unverified"
    UNCHECKED = "unchecked"

    @property
    def is_problem(self) -> bool:
        return self in (Verdict.BREAKS, Verdict.DIFFERS, Verdict.DEPRECATED)


FAILING = (*(each for each in Verdict if each.is_problem), Verdict.UNCHECKED)
"""Those that can fail a check."""


class Kind(str, Enum):
    """What an entry's name is. Each kind is a top-level TOML table."""

    API = "api"
    """A qualified Python name. `()` stands for the result of a call."""
    MODULE = "module"
    """An importable module, with everything under it."""
    DISTRIBUTION = "distribution"
    """A normalised name to install; may hold `*`, or one extra as in `jax[cuda*]`."""
    VARIABLE = "variable"
    TOOL = "tool"
    DEVICE = "device"
    BACKEND = "backend"
    """A `torch.distributed` backend."""
    PROVIDER = "provider"
    """An ONNX Runtime execution provider."""
    ERROR_TEXT = "error-text"
    FLAG = "flag"
    """An nvcc flag, up to any `=`."""
    LIBRARY = "library"
    """A shared library without `lib` and `.so`."""
    PATH = "path"
    """The start of a file system path."""
    PACKAGE = "package"
    """A package or channel of conda or of the system; may hold `*`."""
    IMAGE = "image"
    """A container image as `name:tag`; may hold `*`."""
    SETTING = "setting"
    """An option, or `key=value`, that gives a container or a job its GPUs."""
    ARGUMENT = "argument"
    """A label for some `values` where they are `given_to` a call."""
    TRACE_NAME = "trace-name"
    """A runtime call, as a profiler's trace names it."""
    HEADER = "header"
    """A C++ header, as an include names it; may hold `*`."""
    NATIVE = "native"
    """A name in CUDA C++, or a label for a construct there."""
    MESSAGE = "message"
    """A part of an error's text. `text` is its likely cause, and `instead` the remedy."""


class Values(Struct, frozen=True):
    """What a name, or a call of it, gives on each kind of machine.

    Each is a Python literal; a missing one is unknown. A literal after `~` is only an example
    of the value's shape. `$field` reads that field of the `Gpu`, or of the platform or release.
    """

    amd: str | None = None
    nvidia: str | None = None
    cpu: str | None = None


class Entry(Struct, frozen=True, cache_hash=True):
    """One fact. Its prose is plain text in which only `code spans` are marked up."""

    kind: Kind
    name: str
    verdict: Verdict
    text: str
    """What happens on ROCm, in one sentence that names the thing."""
    sources: tuple[str, ...]
    checked: date
    instead: str = ""
    """What to do, in one sentence. With `text`, it makes a diagnostic's message."""
    detail: str = ""
    """Further explanation, for hovers and `explain`."""
    also: tuple[str, ...] = ()
    """Other spellings of the very same thing."""
    title: str = ""
    """A module's name in prose, such as TensorRT."""
    route: str = ""
    """What takes a module's place on ROCm, as a noun phrase: "MIGraphX"."""
    replacement: str = ""
    """The name to write in this one's place."""
    since: Release | None = None
    """The first torch release to have this API."""
    deprecated: Release | None = None
    raises: str = ""
    """The exception that using this API raises where `fails_on` says."""
    fails_on: str = "amd"
    """`amd`, `wsl`, `windows`, or `all` for a name that exists nowhere."""
    fixed_in: Release | None = None
    """The torch release from which it no longer fails."""
    fails_from: Release | None = None
    mild_when_old: bool = False
    """It is only advice where the project also admits a release that has it mended."""
    only_when_called: bool = False
    """The AttributeError comes from inside the call, so the name itself can be imported."""
    value: Values | None = None
    versions: tuple[str, ...] = ()
    """The releases of a distribution that it holds for, as specifiers of which one must match."""
    given_to: tuple[str, ...] = ()
    """Each is `callee(keyword)` or `callee(keyword@position)`, and the callee may hold `*`."""
    values: tuple[str, ...] = ()
    """Strings, qualified names, `True`, or `key=value` in a dictionary. They may hold `*`."""
    gpus: tuple[str, ...] = ()
    """The gfx targets that it holds for, if not all."""
    beside: str = ""
    """A function that the same block must call."""
    unless: str = ""
    """A word that shows the matter to be dealt with: in the project, or among what is installed."""
    words: tuple[str, ...] = ()
    """Text that code which meets it has, if no other GPU word shows that."""
    declares: tuple[str, ...] = ()
    """The names that are a header's own. They may hold `*`."""
    by_gpu: str = ""
    """The topic on which a hover speaks of the chosen GPUs: see `knowledge/topics.py`."""
    codes: tuple[str, ...] = ()
    """The rules whose findings can lead to a message."""
    rule: str = ""
    """The rule that reports every use that the target reaches, when no more judgement is needed."""

    @property
    def message(self) -> str:
        return f"{self.text} {self.instead}".strip()


class TorchRelease(Struct, frozen=True):
    release: Release
    torchvision: str
    """The first version that goes with it. So do the later ones of the same minor."""
    torchaudio: str
    triton: str = ""
    cuda: int | None = None
    """The major version of CUDA in its default build."""
    indexes: tuple[str, ...] = ()
    """The ROCm versions of PyTorch's indexes that have it, oldest first."""
    hip: str = ""
    """HIP's version on the newest of those, where it is far from ROCm's."""
    has_unknown_indexes: bool = False
    new_gpus: tuple[str, ...] = ()
    """The targets that its builds there have kernels for, besides those of earlier releases."""
    has_every_gpu: bool = False
    """Its newest build takes ROCm from AMD's packages, whose list of targets is open."""


class Gpu(Struct, frozen=True, cache_hash=True):
    name: str
    """The gfx target."""
    family: str
    products: tuple[str, ...]
    """Names without "AMD", "Instinct" or "Radeon"; the best known comes first."""
    capability: tuple[int, int]
    warp_size: int
    bf16: bool
    """Whether it has bfloat16 instructions."""
    fp8: str
    """`ocp`, `fnuz` or `none`."""
    mx: bool
    """Whether it multiplies MX formats: fp4, and fp8 with `float8_e8m0fnu` scales."""
    tf32: bool
    """Whether Triton accepts `input_precision="tf32"`."""
    clusters: bool
    """Whether Triton accepts `num_ctas` above 1."""
    fused_attention: str
    """`yes`, `no`, or `experimental` where a variable has to allow it."""
    shared_memory: int
    """What one block may have, in KiB."""
    arch_name: str
    """An example of `gcnArchName`, feature suffixes included."""
    device_name: str
    """An example of `get_device_name()`."""
    default: bool
    """Whether it is a target when `gpus` is not set."""
    sources: tuple[str, ...]
