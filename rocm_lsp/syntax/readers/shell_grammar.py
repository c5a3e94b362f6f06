"""Turns tree-sitter's tree of a bash script into ours."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from tree_sitter import Node

from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault, check_depth
from rocm_lsp.syntax.readers.grammars import extent, parse
from rocm_lsp.syntax.readers.shell_tree import (
    Assignment,
    Case,
    Chain,
    Function,
    Group,
    If,
    Loop,
    Not,
    Parameter,
    Pipeline,
    Script,
    Simple,
    Statement,
    Substitution,
    Word,
)
from rocm_lsp.text.edits import Span
from rocm_lsp.text.patterns import regex

_UNREADABLE = "its shell syntax could not be read"
_ESCAPE = regex(r"\\\n|\\(?=[^\n])")
_ESCAPE_IN_QUOTES = regex(r"""\\\n|\\(?=["$`])""")
_OPERAND = regex(r"(\$\{\w+(?::?[-=+?]|##?|%%?|//?))([^{}$`\"'\n]{1,500})")
_SPECIAL = regex(r"[^\w/]")
_BARE_FOR = regex(r"(\bfor \w+) (?=do\b)")
_DEFAULTS = (":-", "-", ":=", "=")
_OPERATIONS = ("#", "##", "%", "%%", ":+", "+", ":", ",,", "^^")
_STATEMENTS = ("command", "_statement", "_definition", "_assignment", "list", "pipeline")
_EXPRESSIONS = ("binary_expression", "unary_expression", "parenthesized_expression")
_AROUND_A_TRUTH = ("((", "))", "&&", "||", "!")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")


class ScriptReader:
    def __init__(self, source: Excerpt) -> None:
        self.source = source
        self.script = Script()
        self.depth = 0

    def read(self) -> Script:
        # The grammar wants a line after a final backslash.
        text = self.source.text + "\n\n:"
        if (root := parse("bash", text)).has_error:
            root = parse("bash", _simplified(text))
        self.script.body = self.statements([root] if root.is_error else root.children)
        return self.script

    def text(self, node: Node) -> Excerpt:
        return self.source[extent(node)]

    def statements(self, nodes: Sequence[Node]) -> list[Statement]:
        found = []
        for node in nodes:
            if node.is_error or node.is_missing:
                # What follows may be the body of a guard that was not understood.
                whole = [*takewhile(_is_whole, node.children)]
                found += self.statements(whole)
                start = whole[-1].end_byte if whole else node.start_byte
                self.fault(node, self.source[start : nodes[-1].end_byte].strip().span)
                break
            if node.is_named and node.type != "comment" and node.start_byte < len(self.source.text):
                found.append(self.statement(node))
        return found

    def fault(self, node: Node, unread: Span) -> None:
        if node.is_missing and node.parent:
            self.script.faults.append(
                Fault(f"`{node.type}` is missing", self.text(node.parent).span)
            )
        elif node.start_byte < len(self.source.text):
            self.script.faults.append(Fault(_UNREADABLE, unread))

    def statement(self, node: Node) -> Statement:
        self.depth += 1
        check_depth(self.depth, self.text(node).span)
        statement = self.compound(node) or self.simple(node)
        self.depth -= 1
        return statement

    def compound(self, node: Node) -> Statement | None:
        match node.type:
            case "list":
                return self.chain(node)
            case "pipeline":
                return _piped(self.statements(node.children))
            case "redirected_statement":
                return self.redirected(node)
            case "negated_command":
                return Not(Group(self.statements(node.children)))
            case "if_statement":
                return If(list(self.arms(node)))
            case "case_statement":
                return self.case(node)
            case "for_statement" | "c_style_for_statement" | "while_statement":
                condition = node.children_by_field_name("condition")
                variable = node.child_by_field_name("variable")
                return Loop(
                    self.statements(node.children_by_field_name("body")),
                    self.statements(condition) if node.type == "while_statement" else [],
                    self.text(variable).text if variable else "",
                    [self.word(each) for each in node.children_by_field_name("value")],
                    node.children[0].type == "until",
                )
            case "function_definition":
                name = self.text(node.named_children[0]).text
                return Function(name, self.statements(node.children_by_field_name("body")))
            case "compound_statement" | "do_group" | "subshell" if node.children[0].type != "((":
                return Group(self.statements(node.children), node.type == "subshell")
        return None

    def chain(self, node: Node) -> Chain:
        links = []
        # The grammar nests to the left, as deep as the chain is long.
        while node.type == "list":
            operator = "||" if any(each.type == "||" for each in node.children) else "&&"
            links.append((operator, _single(self.statements(node.children[1:]))))
            node = node.children[0]
        return _chained(_single(self.statements([node])), links[::-1])

    def arms(self, node: Node) -> Iterator[tuple[list[Statement], list[Statement]]]:
        clauses = [each for each in node.children if each.type in ("elif_clause", "else_clause")]
        for clause in (node, *clauses):
            own = [each for each in clause.children if not each.type.endswith("_clause")]
            then = next((index for index, each in enumerate(own) if each.type == "then"), 0)
            yield self.statements(own[:then]), self.statements(own[then:])

    def case(self, node: Node) -> Case:
        arms = []
        for item in node.children:
            if item.type == "case_item":
                patterns = item.children_by_field_name("value")
                known = set(patterns)
                body = self.statements([each for each in item.children if each not in known])
                arms.append((self.words(patterns), body))
            elif item.is_error or item.is_missing:
                self.fault(item, self.text(item).span)
        return Case(self.word(node.named_children[0]), arms)

    def redirected(self, node: Node) -> Statement:
        """The grammar hangs a redirection, and all that follows it, on the whole chain."""
        statement = _single(self.statements(node.children_by_field_name("body")))
        last = _last_command(statement)
        for redirect in (each for each in node.children if each.type in _REDIRECTS):
            targets = redirect.children_by_field_name("destination")
            if last:
                last.words += map(self.word, targets[1:])
                if targets and self.text(redirect).text.lstrip("1&").startswith(">"):
                    last.output = self.text(targets[0]).text
            if inputs := [each for each in targets[:1] if each.type in _SUBSTITUTIONS]:
                feed = Simple(
                    [], [self.literal(":", node), self.word(inputs[0])], self.text(node).span
                )
                statement = Group([feed, statement])
            for right in self.statements(redirect.children_by_field_name("right")):
                operator = "||" if any(each.type == "||" for each in redirect.children) else "&&"
                statement = _chained(statement, [(operator, right)])
        return statement

    def simple(self, node: Node) -> Simple:
        simple = Simple([], [], self.text(node).span)
        if node.type == "variable_assignment":
            simple.assignments.append(self.assignment(node))
        elif node.children and node.children[0].type == "((":
            simple.words += self.arithmetic([*_operands(node)])
        elif node.type in ("test_command", "compound_statement"):
            simple.words += self.words(_operands(node))
        else:
            if node.type == "declaration_command":
                simple.declares = node.children[0].type
            elif node.type == "unset_command":
                simple.words.append(self.word(node.children[0]))
            for child in node.named_children:
                if child.type == "variable_assignment":
                    simple.assignments.append(self.assignment(child))
                elif child.is_error:
                    self.fault(child, simple.span)
                elif child.type not in (*_REDIRECTS, "comment"):
                    simple.words.append(self.word(child))
        return simple

    def assignment(self, node: Node) -> Assignment:
        values = node.children_by_field_name("value")
        if values and values[0].type == "array":
            values = [each for each in values[0].named_children if each.type != "comment"]
        name, appends = self.text(node.children[0]), node.children[1].type == "+="
        return Assignment(name, [*map(self.word, values)], appends, self.text(node).span)

    def arithmetic(self, nodes: list[Node]) -> Iterator[Word]:
        """`(( ))` as the words of a test. There a name needs no `$`, and is false if it is 0."""
        for before, node, after in zip([None, *nodes], nodes, [*nodes[1:], None], strict=False):
            text = self.text(node)
            is_name = text.text.isidentifier()
            yield Word([Parameter(text.text, True)], text.span) if is_name else self.word(node)
            if all(each and each.type in _AROUND_A_TRUTH for each in (before, after)):
                yield from (self.literal(each, node) for each in ("!=", "0") if node.is_named)

    def literal(self, text: str, node: Node) -> Word:
        span = self.text(node).span
        return Word([Excerpt.standing_for(text, span)], span)

    def word(self, node: Node) -> Word:
        return Word(self.parts(node, quoted=False), self.text(node).span)

    def words(self, nodes: Iterable[Node]) -> list[Word]:
        """The grammar cuts a pattern such as `*"text"*`, or `--option`, into pieces."""
        words: list[Word] = []
        end = -1
        for node in nodes:
            word = self.word(node)
            if node.start_byte == end and node.is_named:
                start = words.pop()
                word = Word([*start.parts, *word.parts], Span(start.span.start, word.span.end))
            words.append(word)
            end = node.end_byte if node.is_named or node.type in ("-", "--") else -1
        return words

    def parts(self, node: Node, quoted: bool) -> list[Excerpt | Parameter | Substitution]:
        text = self.text(node)
        if node.type in ("raw_string", "ansi_c_string"):
            return [text[text.text.find("'") + 1 : -1]]
        if node.type in _SUBSTITUTIONS:
            return [Substitution(self.statements(node.children), quoted)]
        if node.type == "arithmetic_expansion" and text.text.startswith("$(("):
            inside = self.between(node.named_children, node.start_byte + 3, node.end_byte - 2, True)
            return [Substitution([], quoted, Word(inside, text.span))]
        if node.type in ("arithmetic_expansion", "brace_expression") or node.is_error:
            return [Substitution([], quoted)]
        if node.type == "simple_expansion":
            before, name = text.partition("$")
            return [
                before[before.text.startswith('"') :],
                Parameter(name.text if name else "", quoted),
            ]
        if node.type == "expansion":
            return [text[: max(text.text.find("$"), 0)], self.expansion(node, quoted)]
        inset = int(node.type == "string")
        return self.between(
            node.named_children,
            node.start_byte + inset,
            node.end_byte - inset,
            quoted or bool(inset),
        )

    def between(
        self, nodes: list[Node], start: int, end: int, quoted: bool
    ) -> list[Excerpt | Parameter | Substitution]:
        """The parts of these nodes, and the plain text around them."""
        self.depth += 1
        check_depth(self.depth, self.source[start:end].span)
        escape = _ESCAPE_IN_QUOTES if quoted else _ESCAPE
        parts: list[Excerpt | Parameter | Substitution] = []
        for node in nodes:
            if node.type not in ("string_content", "word", "number"):
                parts += [self.source[start : node.start_byte].without(escape)]
                parts += self.parts(node, quoted)
                start = node.end_byte
        self.depth -= 1
        return [*parts, self.source[start:end].without(escape)]

    def expansion(self, node: Node, quoted: bool) -> Parameter:
        if not node.named_children:
            return Parameter("", quoted, altered=True)
        name, *rest = node.named_children
        variable = self.text(name).text
        operators = node.children_by_field_name("operator")
        if name.type == "subscript":
            is_all = variable.endswith(("[@]", "[*]"))
            return Parameter(
                variable.partition("[")[0],
                quoted,
                altered=bool(operators) or not is_all,
                is_array=is_all,
            )
        sign = operators[0].type if operators and operators[0].end_byte > name.end_byte else ""
        if sign in (*_DEFAULTS, *_OPERATIONS):
            parts = self.between(rest, operators[0].end_byte, node.end_byte - 1, quoted)
            operand = Word(parts, self.text(node).span)
            if sign in _OPERATIONS:
                return Parameter(variable, quoted, altered=True, operation=(sign, operand))
            return Parameter(variable, quoted, operand, assigns="=" in sign)
        return Parameter(variable, quoted, altered=bool(operators) and "?" not in sign)


def _simplified(text: str) -> str:
    """Of the same length, without the valid syntax that the grammar is known to stumble over."""
    text = _OPERAND.sub(lambda m: m[1] + _SPECIAL.sub(".", m[2]), text)
    return _BARE_FOR.sub(r"\1;", text).replace("= -- ]", "= .. ]")


def _is_whole(node: Node) -> bool:
    """Whether it is one of the statements that an error starts with."""
    return node.type in (";", "comment") or (node.type.endswith(_STATEMENTS) and not node.has_error)


def _operands(test: Node) -> Iterator[Node]:
    """The words of a test, which the grammar groups as though they were arithmetic."""
    pending = test.children[::-1]
    while pending:
        if (node := pending.pop()).type in _EXPRESSIONS:
            pending += node.children[::-1]
        else:
            yield node


def _single(statements: list[Statement]) -> Statement:
    return statements[0] if len(statements) == 1 else Group(statements)


def _chained(first: Statement, links: list[tuple[str, Statement]]) -> Chain:
    return Chain([*(first.links if isinstance(first, Chain) else [("&&", first)]), *links])


def _piped(stages: list[Statement]) -> Statement:
    """After a redirection the grammar takes `a && b | c` for `(a && b) | c`."""
    if stages and isinstance(first := stages[0], Chain):
        *before, (operator, last) = first.links
        return Chain([*before, (operator, _piped([last, *stages[1:]]))])
    inner = (each.stages if isinstance(each, Pipeline) else [each] for each in stages)
    return Pipeline([stage for group in inner for stage in group])


def _last_command(statement: Statement) -> Simple | None:
    if isinstance(statement, Chain):
        return _last_command(statement.links[-1][1])
    if isinstance(statement, Pipeline) and statement.stages:
        return _last_command(statement.stages[-1])
    return statement if isinstance(statement, Simple) else None
