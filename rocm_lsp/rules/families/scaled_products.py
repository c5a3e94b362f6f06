"""ROC755: matrix products in fp8 and fp4, whose formats differ from GPU to GPU."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Verdict, release_name
from rocm_lsp.rules.abilities import MX
from rocm_lsp.rules.audience import gpu_names
from rocm_lsp.rules.context import Context
from rocm_lsp.rules.definition import Report, rule
from rocm_lsp.rules.evidence import on_gpus, others_in_file
from rocm_lsp.semantics.domain.events import Argument, Call
from rocm_lsp.semantics.domain.facts import api
from rocm_lsp.semantics.domain.values import Ref
from rocm_lsp.semantics.domain.worlds import Mask, union
from rocm_lsp.semantics.python.tensors import narrow_dtype

_PRODUCT = "torch._scaled_mm"
_FP4, _MX_SCALE, _NVFP4_SCALE = "float4_e2m1fn_x2", "float8_e8m0fnu", "float8_e4m3fn"
_MX_RECIPE, _NVFP4_RECIPE = "BlockWise1x32", "BlockWise1x16"
_FNUZ_OF = {"float8_e4m3fn": "float8_e4m3fnuz", "float8_e5m2": "float8_e5m2fnuz"}
_OCP_OF = {fnuz: ocp for ocp, fnuz in _FNUZ_OF.items()}
_FIRST_WITH_OCP = (2, 10)
_TEST_FIRST = "Test `gcnArchName` first, or set `gpus`."

Formats = dict[str, Mask]
"""The worlds that pass each dtype or recipe."""


class Product(NamedTuple):
    targets: Mask
    operands: Formats
    fp4: Mask
    mx: Mask
    nvfp4: Mask


@rule("ROC755", "fp8-matmul", Verdict.BREAKS, Call)
def fp8_matmul(context: Context, call: Call) -> Iterator[Report]:
    """A scaled matrix product runs on a GPU that lacks its format, such as fp8 or MX.

    gfx942 multiplies the `fnuz` types of fp8, while gfx950, gfx1250 and RDNA4 use NVIDIA's. Older
    GPUs have neither. The MX formats, which are fp4 or fp8 with `float8_e8m0fnu` scales, need
    gfx950 or gfx1250, and no AMD GPU has NVFP4. A product whose error is handled is not reported.

    A type that the GPU does not multiply is a problem, and so is NVFP4, once for a file. That some
    GPUs lack the format altogether is advice, since no edit of the product helps, until `gpus`
    names one of them.

    ```python
    y = torch._scaled_mm(a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).t(), one, one)
    ```

    There is no fix: the formats have different ranges, so the scales must change with the type.
    """
    if not (product := _product(context, call)):
        return
    if product.nvfp4:
        if (others := others_in_file(context, call, _is_nvfp4)) is not None:
            message = (
                "ROCm has no NVFP4 product, so this raises. Use another format there, such as fp4 "
                f"with `{_MX_SCALE}` scales on {_gpus_with_mx()}."
            )
            causes = [(site, "This product is NVFP4 too.") for site in others]
            yield Report(message, api(f"torch.{_FP4}"), worlds=product.nvfp4, causes=causes)
    elif worlds := (product.mx | product.fp4) & ~MX.having(context.worlds):
        what = "An fp4 product" if product.fp4 & worlds else "MX scaling"
        message = f"{what} needs {_gpus_with_mx()}, so this raises. {_TEST_FIRST}"
        yield Report(message, api(f"torch.{_MX_SCALE}"), None, worlds, _of_hardware(context))
    else:
        yield from _fp8(context, product.operands, product.targets)


def _product(context: Context, call: Call) -> Product | None:
    entry = api(call.callee)
    if not entry or entry.name != _PRODUCT:
        return None
    if not (targets := context.unprotected(call, "RuntimeError")):
        return None
    matrices = [
        call.argument(0, "mat_a") or call.argument(None, "input"),
        call.argument(1, "mat_b") or call.argument(None, "mat2"),
    ]
    operands = _formats(filter(None, matrices), targets)
    scaling = _formats((each for each in call.arguments if each not in matrices), targets)
    fp4 = operands.get(_FP4, 0)
    mx = scaling.get(_MX_SCALE, 0) | scaling.get(_MX_RECIPE, 0)
    # Where the code may choose between the two, which scales go with fp4 is not known.
    nvfp4 = (scaling.get(_NVFP4_RECIPE, 0) | fp4 & scaling.get(_NVFP4_SCALE, 0)) & ~mx
    return Product(targets, operands, fp4, mx, nvfp4)


def _is_nvfp4(context: Context, call: Call) -> bool:
    return bool((product := _product(context, call)) and product.nvfp4)


def _of_hardware(context: Context) -> Verdict:
    return Verdict.BREAKS if context.worlds.are_chosen else Verdict.ADVICE


def _fp8(context: Context, operands: Formats, targets: Mask) -> Iterator[Report]:
    def having(flavour: str) -> Mask:
        return targets & on_gpus(context, lambda gpu: gpu.fp8 == flavour)

    def names(mask: Mask) -> str:
        return gpu_names(context.worlds, context.worlds.gpus_in(mask))

    without = having("none")
    for dtype, mask in operands.items():
        right = _FNUZ_OF.get(dtype) or _OCP_OF.get(dtype)
        if right and (worlds := mask & having("fnuz" if dtype in _FNUZ_OF else "ocp")):
            message = (
                f"The GPU multiplies `torch.{right}`, not `torch.{dtype}`. Choose the type from "
                "`gcnArchName`."
            )
            if without:
                message += f" On {names(without)} there is no fp8 product at all."
            yield Report(message, api(_PRODUCT), worlds=worlds)
            return
    older = having("ocp") & context.worlds.before(_FIRST_WITH_OCP)
    older &= union(operands.get(dtype, 0) for dtype in _FNUZ_OF)
    if older and context.worlds.are_chosen and not without:
        message = (
            "NVIDIA's fp8 types need a torch built for ROCm 6.5 or later, which PyTorch's indexes "
            f"have from torch {release_name(_FIRST_WITH_OCP)}."
        )
        yield Report(message, api(_PRODUCT), None, older, Verdict.ADVICE)
    if without:
        message = f"There is no fp8 matrix product, so this raises. {_TEST_FIRST}"
        if unchecked := having("fnuz") & ~union(operands.values()):
            message += f" On {names(unchecked)} it takes only the `fnuz` types."
        yield Report(message, api(_PRODUCT), None, without, _of_hardware(context))


def _formats(arguments: Iterable[Argument], targets: Mask) -> Formats:
    formats: Formats = {}
    for argument in arguments:
        for within, leaf in argument.value.leaves(targets):
            for mask, atom in leaf.within(within).alternatives:
                is_recipe = isinstance(atom, Ref) and ".ScalingType." in atom.name
                name = atom.name if isinstance(atom, Ref) and is_recipe else narrow_dtype(atom)
                if name := name and name.rpartition(".")[2]:
                    formats[name] = formats.get(name, 0) | mask
    return formats


def _gpus_with_mx() -> str:
    gpus = (gpu for gpu in catalogue().gpus.values() if gpu.mx and gpu.default)
    return " or ".join(f"{gpu.name} ({gpu.products[0]})" for gpu in gpus)
