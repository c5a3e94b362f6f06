"""The status and the output of a program on the target."""

import re

from msgspec.structs import replace

from rocm_lsp.semantics.domain.vendors import vendor_of
from rocm_lsp.semantics.shell import conditions
from rocm_lsp.semantics.shell.records import BY_VENDOR, UNKNOWN_TEXT, Run, Status, Text
from rocm_lsp.text.patterns import regex

_ASKERS = regex(r"ls|stat|cat|find|modinfo|python[\d.]*|dpkg.*|rpm|pip3?")
_DOES_WORK = regex(r" (?:install|download|-i|[^ ]+\.py)\b")
_TELLS_VENDORS_APART = regex(r"version\.(?:cuda|hip)|rocm|nvidia", re.IGNORECASE)


def result_of(run: Run, values: list[Text]) -> tuple[Status, Text]:
    if run.is_missing:
        # One that nothing tests is a finding, after which the script goes on as though it worked.
        is_probe = run.only_looks or run.place.tested
        return Status(False, probe=run) if is_probe else Status(), replace(Text.of(""), probe=run)
    if run.tool:
        return Status(True), BY_VENDOR
    if (found := _searched(run)) != Status():
        return found, BY_VENDOR
    if "torch.cuda." in run.line and not _TELLS_VENDORS_APART.search(run.line):
        return Status(), replace(UNKNOWN_TEXT, by_any_gpu=True)
    is_asked = run.place.captured or (run.place.tested and _may_be_question(run))
    if is_asked and conditions.unfollowed(values).by_vendor:
        return Status(by_vendor=True), BY_VENDOR
    return Status(), UNKNOWN_TEXT


def output_without(probe: Run, pipeline: list[Run]) -> Text:
    """What a pipeline prints when the tool that feeds it is missing."""
    counts = any(
        run.program == "wc" or re.match(r"grep (?:.* )?-\w*c", run.line) for run in pipeline
    )
    return replace(Text.of("0" if counts else ""), probe=probe)


def _searched(run: Run) -> Status:
    operands = [word.text for word in run.words[1:] if not word.text.startswith("-")]
    if not operands or not (run.only_looks or run.program.endswith("grep")):
        return Status()
    status = conditions.finds(operands[0])
    is_inverted = not run.only_looks and re.search(r" -\w*v", run.line)
    return Status(by_vendor=True) if is_inverted and status != Status() else status


def _may_be_question(run: Run) -> bool:
    """`pip install cupy-cuda12x && make` is no test of the vendor, but `ls /dev/nvidia0` is."""
    is_asker = _ASKERS.fullmatch(run.program) and not _DOES_WORK.search(run.line)
    return bool(is_asker or vendor_of(run.program))
