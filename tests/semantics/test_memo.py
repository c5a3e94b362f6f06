from random import Random

import pytest

from rocm_lsp.semantics.project import memo as module
from rocm_lsp.semantics.project.memo import Memo


class Graph:
    """A node's value is the set of marks that it can get to."""

    def __init__(self, edges, marks):
        self.edges, self.marks, self.memo, self.computed = edges, marks, Memo(), []

    def value(self, node):
        def compute():
            self.computed.append(node)
            self.memo.read(("input", node))
            return frozenset(self.marks.get(node, ())).union(*map(self.value, self.edges[node]))

        return self.memo.get(node, compute, frozenset())

    def edit(self, node, *, edges=None, marks=None):
        self.edges[node] = self.edges[node] if edges is None else edges
        self.marks[node] = self.marks.get(node, "") if marks is None else marks
        self.memo.changed(("input", node))
        self.computed.clear()

    def searched(self, node):
        seen = [node]
        for each in seen:
            seen += (other for other in self.edges[each] if other not in seen)
        return {mark for each in seen for mark in self.marks.get(each, ())}


def test_a_result_is_kept_until_what_it_read_changes():
    graph = Graph({"a": "bc", "b": "", "c": ""}, {"b": "x"})
    assert graph.value("a") == graph.value("a") == {"x"}
    assert graph.computed == ["a", "b", "c"]
    graph.edit("c", marks="y")
    assert graph.value("a") == {"x", "y"}
    assert graph.computed == ["c", "a"]


def test_a_change_ends_the_seal_and_is_taken_up():
    graph = Graph({"a": "bc", "b": "", "c": ""}, {"b": "x"})
    graph.memo.seal()
    assert graph.value("a") == graph.value("a") == {"x"}
    assert graph.computed == ["a", "b", "c"]
    graph.edit("c", marks="y")
    assert graph.value("a") == {"x", "y"}
    graph.edit("c", marks="z")
    assert graph.value("a") == {"x", "z"}
    assert graph.computed == ["c", "a"]


def test_a_result_that_is_in_doubt_is_not_sealed_in():
    graph = Graph({"a": "b", "b": ""}, {"b": "x"})
    graph.value("a")
    graph.edit("b", marks="y")
    graph.memo.seal()
    assert graph.value("a") == {"y"}


def test_a_change_that_makes_no_difference_goes_no_further():
    graph = Graph({"a": "b", "b": "cd", "c": "", "d": ""}, {"c": "x"})
    graph.value("a")
    graph.edit("d", marks="x")
    assert graph.value("a") == {"x"}
    assert graph.computed == ["d", "b"]


@pytest.mark.parametrize("first", "abc")
def test_a_cycle_settles_the_same_from_any_side(first):
    graph = Graph({"a": "b", "b": "c", "c": "a"}, {"a": "x", "c": "y"})
    graph.value(first)
    graph.computed.clear()
    assert [*map(graph.value, "abc")] == [{"x", "y"}] * 3
    assert graph.computed == []


def test_a_cycle_does_not_keep_itself_true():
    graph = Graph({"a": "bc", "b": "a", "c": ""}, {"c": "x"})
    assert graph.value("a") == {"x"}
    graph.edit("c", marks="")
    assert graph.value("b") == graph.value("a") == set()


def test_a_cycle_is_spared_by_a_change_that_makes_no_difference():
    graph = Graph({"a": "bc", "b": "a", "c": ""}, {"c": "x"})
    graph.value("a")
    graph.edit("c")
    assert graph.value("b") == graph.value("a") == {"x"}
    assert graph.computed == ["c"]


def test_a_cycle_that_never_settles_ends():
    memo = Memo()

    def grow():
        return memo.get("n", lambda: grow() + 1, 0)

    assert grow() == module.MOST_ROUNDS


def test_a_failure_leaves_nothing_behind():
    memo = Memo()
    with pytest.raises(ZeroDivisionError):
        memo.get("a", lambda: memo.get("b", lambda: 1 / 0, 0), 0)
    assert memo.get("a", lambda: memo.get("b", lambda: 2, 0), 0) == 2


def test_what_is_forgotten_takes_its_readers_along():
    graph = Graph({"a": "b", "b": "", "c": ""}, {})
    graph.value("a"), graph.value("c")
    graph.memo.forget(("input", "b"))
    assert [*map(graph.memo.is_current, "abc")] == [False, False, True]


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_in_any_order_give_what_a_search_does(seed):
    for random in (Random(f"{seed} {each}") for each in range(100)):
        nodes = range(random.randint(2, 9))

        def some(random=random, nodes=nodes):
            return random.sample(nodes, random.randint(0, 2))

        graph = Graph({node: some() for node in nodes}, {0: "x"})
        for _ in range(12):
            for node in random.sample(nodes, random.randint(1, len(nodes))):
                assert graph.value(node) == graph.searched(node)
            marks = random.choice(["", "", "x", "y"])
            graph.edit(random.choice(nodes), edges=random.choice([None, some()]), marks=marks)


def test_a_recheck_reaches_far_readers_only_if_it_makes_a_difference():
    memo, state, runs = Memo(), {"text": "ab"}, []

    def measure():
        memo.read("text")
        return len(state["text"])

    def double():
        runs.append(1)
        return 2 * memo.get("length", measure, 0)

    for text, doubled, so_far in (("ab", 4, 1), ("cd", 4, 1), ("cde", 6, 2)):
        state["text"] = text
        memo.recheck("text")
        assert (memo.get("double", double, 0), len(runs)) == (doubled, so_far)
