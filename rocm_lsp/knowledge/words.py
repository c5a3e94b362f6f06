"""The words without which code cannot meet anything in the catalogue that makes a finding."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.text.patterns import regex

# What must hold where a word starts, so that "hip" is not found in "relationship".
_ANYWHERE = ""
_AS_WORD = r"(?<![a-z]){}(?![a-z])"
_AS_NAME = r"(?<!\w){}(?!\w)"
_AS_COMMAND = r"""(?:(?<=["'])|(?<=-m )|(?<=uv )|(?<=}} )){0}3?["' ]|{0}\.main"""

_STEMS = ("cuda", "cudnn", "rocm", "nvidia", "nvml", "gfx", "_visible_devices", "torch.cpu")
_QUOTED = ("ptx", "cubin", "sass")
_OF_RULES = {
    **dict.fromkeys(("rsmi_", "executionprovider", "check_requirements"), _ANYWHERE),
    **dict.fromkeys(("float8_", "float4_"), _ANYWHERE),
    **dict.fromkeys(("inline_asm", "num_warps", "num_ctas", "maxnreg", "launch_pdl"), _ANYWHERE),
    **dict.fromkeys(("ptx_", "input_precision", "tf32x3", "warp_size", "per_warp"), _ANYWHERE),
    **dict.fromkeys((".f32 ", ".f16x2 ", ".b32 ", ".u32 ", ".b64 "), _ANYWHERE),
    **dict.fromkeys(("init_process_group", "inferencesession"), _AS_NAME),
    **dict.fromkeys(('"cu"', "'cu'", '+cu"', "+cu'", '"-include', "'-include"), _ANYWHERE),
    **dict.fromkeys(("hip", "amd"), _AS_WORD),
    **dict.fromkeys((*(q + word + q for word in _QUOTED for q in "\"'"), "0x1002"), _ANYWHERE),
    **dict.fromkeys(("waves_per_eu", "matrix_instr_nonkdim", "kpack", "num_stages"), _AS_NAME),
    **dict.fromkeys(("sdpa_kernel", "enable_math", "memory_efficient_attention"), _ANYWHERE),
    "tf32": _AS_NAME,
    "pip": _AS_COMMAND,
}
"""Words that rules look for themselves."""
_EVERYDAY = regex(
    r"""(torch\.cuda\.\w+)\(|\.is_cuda\b(?!\()|\.cuda\("""
    r"""|(?<!version,)(?<!version, )["']cuda(?::[^"'\n]{0,20})?["']"""
)
_EVERYDAY_FLAG = regex(r"--?(?:t|threads|arch)\b")
_LONGEST_LINE = 400
_FOUND_IN_PYTHON = (
    *(Kind.MODULE, Kind.VARIABLE, Kind.TOOL, Kind.DEVICE, Kind.BACKEND, Kind.PROVIDER),
    *(Kind.ERROR_TEXT, Kind.LIBRARY, Kind.PATH, Kind.FLAG),
)


def has_gpu_word(text: str) -> bool:
    return any(True for _ in _hits(_encoded(text)))


@lru_cache(4096)
def is_gpu_text(text: str) -> bool:
    """Whether a string may deserve a finding or a hover."""
    kinds = (Kind.VARIABLE, Kind.BACKEND, Kind.TOOL)
    return (
        any(catalogue().get(kind, text) for kind in kinds)
        or text in _QUOTED
        or text.endswith(".cu")
        or has_gpu_word(text)
    )


def has_notable_word(code: str) -> bool:
    """Whether it has a GPU word that is more than an everyday use of CUDA, such as `.cuda()`."""
    data = _encoded(code)
    end = 0
    for hit in _hits(data):
        if hit >= end:
            start = data.rfind(b"\n", max(hit - _LONGEST_LINE, 0), hit) + 1
            end = data.find(b"\n", hit, hit + _LONGEST_LINE)
            if end < 0 or hit - start > _LONGEST_LINE:
                return has_gpu_word(_EVERYDAY.sub(_unless_notable, code))
            if has_gpu_word(_EVERYDAY.sub(_unless_notable, data[start:end].decode())):
                return True
    return False


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _hits(data: bytes) -> Iterator[int]:
    searcher, conditions = _searcher()
    lowered = data.lower()
    for word, start, _ in searcher.find_matches_as_indexes(lowered, overlapping=True):
        condition = conditions[word]
        if condition is None or condition.match(lowered, start):
            yield start


def _unless_notable(use: re.Match[str]) -> str:
    return "" if not use[1] or use[1] in _harmless_calls() else use[0]


@cache
def _harmless_calls() -> frozenset[str]:
    apis = catalogue().names(Kind.API)
    notable = {
        name.partition("(")[0]
        for name, entry in apis.items()
        if entry.verdict is not Verdict.WORKS or entry.raises or entry.value
    }
    return frozenset(apis.keys() - notable)


@cache
def _searcher() -> tuple[BytesAhoCorasick, list[re.Pattern[bytes] | None]]:
    words = dict.fromkeys(_STEMS, _ANYWHERE) | _OF_RULES
    for entry in catalogue().entries:
        words |= dict.fromkeys(entry.words, _ANYWHERE)
        for name in map(str.lower, (entry.name, *entry.also)):
            covered = any(stem in name for stem in _STEMS) or re.search(r"[._]hip(?![a-z])", name)
            if not covered and (word := _word(entry, name)):
                is_name = entry.kind in (Kind.MODULE, Kind.TOOL, Kind.DEVICE, Kind.BACKEND)
                if not is_name or word not in words:
                    words[word] = _AS_NAME if is_name else _ANYWHERE
    conditions = [
        re.compile(form.format(re.escape(word)).encode()) if form else None
        for word, form in words.items()
    ]
    encoded = [word.encode() for word in words]
    return BytesAhoCorasick(encoded, implementation=Implementation.DFA), conditions


def _word(entry: Entry, name: str) -> str:
    matters = entry.verdict not in (Verdict.WORKS, Verdict.UNVERIFIED) or entry.fails_on == "wsl"
    if entry.kind is Kind.API:
        varies = entry.value and entry.value.amd != entry.value.nvidia and "distributed" not in name
        package, *parts = re.findall(r"\w+", name.replace(".nn.functional", ""))
        is_everywhere = package in ("torch", "triton", "jax")
        return (max(parts, key=len) if is_everywhere else package) if matters or varies else ""
    if entry.kind is Kind.DISTRIBUTION:
        return max(name.split("*"), key=len) if entry.verdict.is_problem else ""
    if not matters or entry.kind not in _FOUND_IN_PYTHON or _EVERYDAY_FLAG.match(name):
        return ""
    return f"lib{name}" if entry.kind is Kind.LIBRARY else name.rstrip("*")
