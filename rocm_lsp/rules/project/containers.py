"""Judges a container's image, in any file."""

from rocm_lsp.knowledge.catalogue import catalogue
from rocm_lsp.knowledge.entries import Entry, Kind, Verdict
from rocm_lsp.rules.project.codes import CUDA_IMAGE
from rocm_lsp.rules.project.review import Review
from rocm_lsp.semantics.domain.vendors import Vendor, vendor_of
from rocm_lsp.syntax.readers.excerpts import Excerpt


def image_entry(reference: str) -> Entry | None:
    path, _, name = reference[:300].lower().partition("@")[0].rpartition("/")
    parts = [*path.split("/"), name if ":" in name else f"{name}:latest"]
    # A mirror puts its own name first.
    found = (catalogue().get(Kind.IMAGE, "/".join(parts[i:])) for i in range(len(parts)))
    entries = [each for each in found if each]
    if Vendor.AMD in vendor_of(reference):
        entries = [each for each in entries if each.verdict is Verdict.WORKS]
    return min(entries, key=catalogue().entries.index, default=None)


def check_image(review: Review, image: Excerpt) -> bool:
    """Whether it is a CUDA image."""
    entry = image_entry(image.text)
    if entry and entry.verdict.is_problem:
        review.note(CUDA_IMAGE, entry, image)
    return entry is not None and entry.verdict.is_problem


def is_only_for_amd(review: Review, image: Excerpt | None) -> bool:
    """Whether a container is sure to hold ROCm. Given AMD's GPUs, any other would use the CPU."""
    if not image or Vendor.AMD not in vendor_of(image.text):
        return False
    # A variable could hold another vendor's image as well.
    return review.is_only_for_amd or vendor_of(review.text[slice(*image.span)]) == Vendor.AMD
