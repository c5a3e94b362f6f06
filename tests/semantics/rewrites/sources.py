"""A Python file with its names resolved, and the edits that rewrites make to it."""

import ast
import re
from collections import defaultdict
from functools import cache
from itertools import count

import libcst as cst
from libcst.metadata import Assignment, MetadataWrapper, ParentNodeProvider, ScopeProvider

NEUTRAL = ("pebble", "willow", "heron", "thyme", "linen", "otter", "quill", "maple", "cider")
MISLEADING = (
    *("left_hip", "ajax", "hip_width", "chip", "amdahl", "barracuda", "procmail", "flash_sale"),
    *("turing_test", "ampere_hours", "tesla_coil", "nvme", "warped", "top_64", "cpuid", "recipe"),
)


class Source:
    def __init__(self, text):
        self.text = text
        wrapper = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
        self.tree = wrapper.module
        self.scopes = dict(wrapper.resolve(ScopeProvider))
        self.parents = wrapper.resolve(ParentNodeProvider)
        self._children = defaultdict(list)  # libcst works a node's children out each time.
        for child, parent in self.parents.items():
            if isinstance(child, cst.NameItem):  # libcst gives `global x` no scope for its name.
                self.scopes[child.name] = self.scopes[parent]
            if not isinstance(child, cst.BaseParenthesizableWhitespace | cst.TrailingWhitespace):
                self._children[parent].append(child)
        self.top = self.scopes[self.tree]
        self.homes = {}
        """The scope that binds each name, if the file binds it."""
        self.variables = defaultdict(list)
        """The occurrences of each, by that scope and spelling. Imports are not among them."""
        for node in self.walk(self.tree):
            if isinstance(node, cst.Name) and self._is_variable(node):
                for binding in self.scopes[node][node.value]:
                    if isinstance(binding, Assignment):
                        self.homes[node] = binding.scope
                        self.variables[binding.scope, node.value].append(node)
                        break

    @property
    def has_suppression(self):
        """Code that moves would leave such a comment behind."""
        return re.search(r"#.*(?:noqa|rocm:)", self.text) is not None

    def walk(self, node):
        yield node
        for child in self._children.get(node, ()):
            yield from self.walk(child)

    def ancestors(self, node):
        while node := self.parents.get(node):
            yield node

    def replace(self, changes):
        """The text after each node is given, with its children updated, to its function."""
        above = {ancestor for node in changes for ancestor in self.ancestors(node)}

        class Replacer(cst.CSTTransformer):
            def on_visit(self, node):
                return node in above

            def on_leave(self, original, updated):
                return changes[original](updated) if original in changes else updated

        return self.tree.visit(Replacer()).code

    def _is_variable(self, name):
        parent = self.parents[name]
        is_label = name in (getattr(parent, field, None) for field in ("attr", "keyword"))
        in_import = any(isinstance(n, cst.Import | cst.ImportFrom) for n in self.ancestors(name))
        return name in self.scopes and not is_label and not in_import


def sources_of(files):
    """The Python files that parse."""
    sources = {name: _source(text) for name, text in files.items() if name.endswith(".py")}
    return {name: source for name, source in sources.items() if source}


def words_of(*texts):
    return {word for text in texts for word in re.findall(r"\w+", text)}


def fresh_names(files, random, stock=NEUTRAL):
    taken = words_of(*files, *files.values())
    for suffix in count():
        names = (name + "x" * suffix for name in random.sample(stock, len(stock)))
        yield from (name for name in names if name not in taken)


@cache
def _source(text):
    try:
        ast.parse(text)
    except SyntaxError:
        return None
    return Source(text)
