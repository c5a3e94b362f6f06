"""What hipify renames and what HIP declares. `benchmarks/hip_names.py` writes the data."""

import json
import re
from functools import cache

from rocm_lsp.knowledge.catalogue import DATA


class HipNames:
    def __init__(self) -> None:
        data = json.loads((DATA / "hip-names.json").read_text(encoding="utf-8"))
        self.versions: dict[str, str] = data["versions"]
        self.renames: dict[str, str] = data["renames"]
        of_libraries = (DATA / "cuda-library-names.txt").read_text(encoding="utf-8").split()
        self.lacking = frozenset(data["lacking"]).union(of_libraries - self.renames.keys())
        """CUDA declares them, and HIP has nothing under the name that they have after hipify."""
        self.of_bf16 = frozenset(data["of-bf16"])
        self.of_groups = frozenset(data["of-groups"])
        self.cuda_headers = frozenset(data["cuda-headers"])
        self.torch_headers_needing_cuda = frozenset(data["torch-headers-needing-cuda"])
        self.headers_with_bf16 = frozenset(data["headers-with-bf16"])
        phrases = (old for old in self.renames if "/" in old or "." in old)
        choices = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
        self._in_include = re.compile(rf"(?<=\W)(?:{choices})(?=\W)")

    def converts(self, include: str) -> bool:
        """Whether its table has the header, as this line spells it."""
        return self._in_include.search(f"{include}\n") is not None

    def is_cudas(self, name: str) -> bool:
        """Whether it needs hipify."""
        return self.renames.get(name, name) != name and name.lower().startswith(("cu", "__nv_"))


hip_names = cache(HipNames)
