"""Walks a script's statements along the paths that the target takes, and records its steps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import astuple, replace

from rocm_lsp.semantics.domain.values import HOLE
from rocm_lsp.semantics.domain.vendors import vendor_of
from rocm_lsp.semantics.shell import arguments, conditions
from rocm_lsp.semantics.shell.branches import Outcome, choose, either, join
from rocm_lsp.semantics.shell.expansion import (
    ARGUMENTS,
    MOST_VARIABLES,
    SEPARATOR,
    Expander,
    concatenated,
    fields,
    given_words,
    with_arguments,
)
from rocm_lsp.semantics.shell.programs import (
    PRINTERS,
    inner_script,
    is_query,
    looked_for,
    tool,
    unwrapped,
)
from rocm_lsp.semantics.shell.records import (
    BY_VENDOR,
    NOWHERE,
    UNKNOWN_TEXT,
    Place,
    Run,
    Setting,
    Status,
    Step,
    Text,
    Variables,
)
from rocm_lsp.semantics.shell.results import output_without, result_of
from rocm_lsp.syntax.readers import shell_tree as tree
from rocm_lsp.syntax.readers.excerpts import Excerpt
from rocm_lsp.syntax.readers.faults import Fault
from rocm_lsp.syntax.shell import command_of, read_shell
from rocm_lsp.text.patterns import regex

MOST_STATEMENTS = 50_000
MOST_CALLS = 20
"""Of one function. Later ones are not followed."""
DEEPEST_CALL = 6

_OUTPUT = "<output>"
"""Held as a variable, so that the arms of a branch join it."""
_TESTS = ("[", "[[", "test", "((")
_ERREXIT = regex(r"(?:^| )(?P<sign>[-+])(?:[a-z]*e[a-z]*\b|o errexit)")
_EXPORTS_ALL = regex(r"(?:^| )(?P<sign>[-+])(?:[a-z]*a[a-z]*\b|o allexport)")
_CODES = {True: "0", False: "1", None: HOLE}
_QUOTE = regex("[\"']")
_NAME = regex(r"[\w:.-]+")
_TOKEN = regex(r"[\w./+-]+")
_DEEPEST_BRANCH = 50

Arm = Callable[[Place], Status]


class Runner:
    """Variables last from one script to the next, as from one step of a Dockerfile to the next."""

    def __init__(self, file: str) -> None:
        self.steps: list[Step] = []
        self.faults: list[Fault] = []
        self.unfollowed: list[Run] = []
        """Of a closed shell: commands behind a test of the vendor that could not be decided."""
        self.shell = Expander(file, self._output_of)
        self.errexit = self.pipefail = False
        self.exported: frozenset[str] = frozenset()
        self._exports_all = False
        self.sourced: Callable[[str], str | None] = lambda name: None
        """The text of a file, if it is to be followed."""
        self._is_running = True
        self._place = Place()
        self._substituted = Status(True)
        self._functions: dict[str, tree.Function] = {}
        self._calls: Counter[str] = Counter()
        self._leaving: dict[str, list[tuple[Variables, Status]]] = defaultdict(list)
        self._depth = self._statements = 0
        self._arms: tuple[int, ...] = ()
        self._words: set[str] = set()

    @property
    def named(self) -> set[str]:
        """The variables, programs and paths on any path that was walked. Messages are left out."""
        settings = {step.name.text for step in self.steps if isinstance(step, Setting)}
        return {*_TOKEN.findall(" ".join(self._words)), *self.shell.read, *settings}

    def script(self, source: Excerpt, place: Place) -> None:
        if source.text.startswith("#!"):
            self.set_options(source.text[:100].partition("\n")[0])
        script, earlier = read_shell(source), set(self._functions)
        self.faults += script.faults
        self._block(script.body, place)
        # Another script may call the functions that this one never names.
        defined = [name for name in self._functions if name not in earlier]
        names = set(_names_in(script.body)) if defined else set()
        for name in () if self.shell.is_closed else defined:
            if name not in names and not vendor_of(name).is_foreign:
                self._is_running = True
                self._call(name, [], Place(conditional=True, tested=_is_question(name)))
        self._is_running = True

    def command(self, words: list[Excerpt], place: Place) -> None:
        if words:
            self._statement(command_of(words), place)
            self._is_running = True

    def export(self, pairs: Excerpt, *, is_default: bool = False) -> None:
        """`pairs` is as a Dockerfile's `ENV` has them: `A=1 B="$A"`."""
        line = Excerpt.join([Excerpt.standing_for("export ", NOWHERE), pairs], pairs.span)
        for statement in read_shell(line).body[:1]:
            for each in statement.assignments if isinstance(statement, tree.Simple) else ():
                self._assign(each, Place(), exported=not is_default)
                if is_default:
                    name = each.name.text
                    self.shell.assign(name, self.shell.default(name, self.shell.variables[name]))

    def set(self, name: Excerpt, value: Excerpt) -> None:
        text = self._expanded(value)
        self.shell.assign(name.text, text)
        self.steps.append(Setting(name, text))

    def expand(self, text: Excerpt) -> Excerpt:
        return self._expanded(text).choices[0]

    def _expanded(self, text: Excerpt) -> Text:
        text = text.without(_QUOTE)
        if "$" not in text.text:
            return Text((text,))
        quotes = [Excerpt.standing_for(each, NOWHERE) for each in (': "', '"')]
        match read_shell(Excerpt.join([quotes[0], text, quotes[1]], text.span)).body:
            case [tree.Simple(words=[_, word])]:
                return self.shell.value(replace(word, span=text.span))
        return Text.of(HOLE, text.span)

    def set_options(self, options: str) -> None:
        for option in _EXPORTS_ALL.finditer(options):
            self._exports_all = option["sign"] == "-"
        for option in _ERREXIT.finditer(options):
            self.errexit = option["sign"] == "-"
        if "pipefail" in options:
            self.pipefail = "+o pipefail" not in options

    def _source(self, source: Excerpt, place: Place) -> Status:
        script = read_shell(source)
        self.faults += script.faults
        return self._block(script.body, place)

    def _block(self, body: list[tree.Statement], place: Place) -> Status:
        status = Status(True)
        inner = replace(place, tested=place.tested and not place.captured, final=False)
        for statement in body:
            if self._is_running:
                status = self._statement(statement, place if statement is body[-1] else inner)
        return status

    def _statement(self, statement: tree.Statement, place: Place) -> Status:
        self._statements += 1
        match statement:
            case tree.Simple():
                if self._statements > MOST_STATEMENTS:
                    reason = f"it runs more than {MOST_STATEMENTS:,} commands"
                    raise Fault(reason, statement.span, past_limit=True)
                return self._simple(statement, place)
            case tree.Pipeline():
                return self._pipeline(statement.stages, place)
            case tree.Chain():
                return self._chain(statement.links, place)
            case tree.Not():
                return self._statement(statement.body, _as_test(place)).negated()
            case tree.If():
                arms = ((self._block(test, _as_test(place)), body) for test, body in statement.arms)
                return self._choose(arms, place)
            case tree.Case():
                return self._case(statement, place)
            case tree.Loop():
                return self._loop(statement, place)
            case tree.Group(subshell=True):
                return self._subshell(partial(self._block, statement.body), place)
            case tree.Group():
                return self._block(statement.body, place)
            case tree.Function():
                self._functions[statement.name] = statement
                return Status(True)

    def _subshell(self, run: Arm, place: Place) -> Status:
        saved = self.shell.variables, self.errexit, self.pipefail
        status = run(place)
        output = self.shell.variables.get(_OUTPUT)
        self.shell.variables, self.errexit, self.pipefail = saved
        if output:
            self.shell.assign(_OUTPUT, output)
        self._is_running = True
        return status

    def _case(self, case: tree.Case, place: Place) -> Status:
        self._place = place
        subject = self.shell.value(case.subject)

        def matches(patterns: list[tree.Word]) -> Status:
            values = map(self.shell.value, patterns)
            return conditions.any_of(conditions.matches(subject, each) for each in values)

        return self._choose(((matches(patterns), body) for patterns, body in case.arms), place)

    def _loop(self, loop: tree.Loop, place: Place) -> Status:
        self._place, outer = place, self._leaving["break"]
        self._leaving["break"] = []
        if not (self.shell.is_closed and self._exact_rounds(loop, place)):
            if loop.variable:
                values = [self.shell.value(word, split=True) for word in loop.values]
                items = [Text((item,)) for item in fields(values, 0)]
                self.shell.assign(loop.variable, Text.either(items or [UNKNOWN_TEXT]))
            self._block(loop.condition, _as_test(place))
            before = self.shell.variables
            self._round(loop, replace(place, conditional=True))
            self._go_on(join([before, self.shell.variables]))
        ends, self._leaving["break"] = self._leaving["break"], outer
        self._go_on(join([*[self.shell.variables] * self._is_running, *(each for each, _ in ends)]))
        return Status()

    def _exact_rounds(self, loop: tree.Loop, place: Place) -> bool:
        """Runs a loop that goes through the known arguments. Says whether that was all of it."""
        if loop.is_over_arguments and (words := given_words(self.shell.variables)) is not None:
            for word in words:
                if self._is_running:
                    self.shell.assign(loop.variable, Text((word,)))
                    self._round(loop, place)
            return True
        seen = set[object]()
        while loop.condition and self._is_running:
            if (state := arguments.progress(self.shell)) in seen:
                return False
            seen.add(state)
            kept, self.shell.is_in_loop_test = len(self.steps), True
            goes_on = self._block(loop.condition, _as_test(place)).succeeds
            self.shell.is_in_loop_test = False
            if goes_on is None:
                del self.steps[kept:]
                return False
            if goes_on is loop.is_until:
                break
            self._round(loop, place)
        return bool(loop.condition)

    def _round(self, loop: tree.Loop, place: Place) -> None:
        outer, self._leaving["continue"] = self._leaving["continue"], []
        self._block(loop.body, replace(place, final=False))
        ends, self._leaving["continue"] = self._leaving["continue"], outer
        self._go_on(join([*[self.shell.variables] * self._is_running, *(each for each, _ in ends)]))

    def _choose(self, arms: Iterable[tuple[Status, list[tree.Statement]]], place: Place) -> Status:
        open_arms: list[Arm] = []
        by_vendor, probe, last = False, None, []
        for status, body in arms:
            by_vendor |= status.succeeds is None and status.by_vendor
            probe = status.probe or probe
            if status.succeeds:
                last = body
                break
            if status.succeeds is None:
                open_arms.append(partial(self._block, body))
        if open_arms:
            return self._branch([*open_arms, partial(self._block, last)], by_vendor, place)
        return self._block(last, replace(place, fallback_of=probe or place.fallback_of))

    def _branch(self, arms: list[Arm], by_vendor: bool, place: Place) -> Status:
        steps, variables = self.steps, self.shell.variables
        outcomes, around = [], self._arms
        for arm in arms:
            self._enter_arm(around)
            self.steps, self.shell.variables, self._is_running = [], variables, True
            status = arm(replace(place, conditional=True))
            outcomes.append(
                Outcome(self.steps, status, self.shell.variables if self._is_running else None)
            )
        self._arms = around
        if any(each.variables is None for each in outcomes):
            self._enter_arm(around)  # What follows is the other arm of one that leaves.
        if self.shell.is_closed and by_vendor:
            # If the target takes an arm that gives up, the command fails whatever follows.
            going_on = [e for e in outcomes if e.variables or e.status.succeeds is not False]
            if len(going_on) == 1:
                outcomes, by_vendor = going_on, False
        taken, after = choose(outcomes, by_vendor)
        if self.shell.is_closed and by_vendor and not taken:
            runs = (step for each in outcomes for step in each.steps if isinstance(step, Run))
            self.unfollowed += [each for each in runs if each.program not in PRINTERS][:1]
        self.steps = steps
        self.steps += taken
        self._go_on(after)
        return either([each.status for each in outcomes], by_vendor)

    def _enter_arm(self, around: tuple[int, ...]) -> None:
        self._statements += 1
        self._arms = (*around[:_DEEPEST_BRANCH], self._statements)

    def _go_on(self, variables: Variables | None) -> None:
        self._is_running = variables is not None
        if variables is not None:
            self.shell.variables = variables

    def _chain(self, links: list[tuple[str, tree.Statement]], place: Place) -> Status:
        status = Status(True)
        last_or = max((i for i, (operator, _) in enumerate(links) if operator == "||"), default=0)
        for index, (operator, link) in enumerate(links):
            is_last = index == len(links) - 1
            tested = place.tested or index < last_or or not (is_last or place.final)
            leads = place.leads if place.tested else tested and index >= last_or
            fallback_of = status.probe or place.fallback_of
            inner = replace(place, tested=tested, leads=leads, fallback_of=fallback_of)
            run = partial(self._statement, link)
            if not self._is_running or status.succeeds is (operator == "||"):
                continue
            if status.succeeds is not None:
                status = run(inner)
            else:
                status = self._branch([run, partial(_skip, operator)], status.by_vendor, inner)
        return status

    def _pipeline(self, stages: list[tree.Statement], place: Place) -> Status:
        first, statuses = len(self.steps), []
        filtered = any(_program(stage).endswith("grep") for stage in stages[-1:])
        early = replace(
            place,
            piped=True,
            fatal=place.fatal and self.pipefail,
            final=place.final and (self.pipefail or filtered),
        )
        for stage in stages:
            inner = place if stage is stages[-1] else early
            statuses.append(self._subshell(partial(self._statement, stage), inner))
        runs = [step for step in self.steps[first:] if isinstance(step, Run)]
        if probe := next((run for run in runs if run.is_missing), None):
            self._output(output_without(probe, runs), place, replaces=True)
            self.shell.assign("?", replace(Text.of("1"), probe=probe))
            return Status(False, probe=probe) if place.tested else Status()
        by_vendor = any(status.by_vendor for status in statuses)
        if by_vendor:
            self._output(BY_VENDOR, place, replaces=True)
        if statuses and statuses[-1].succeeds is not None and filtered:
            return statuses[-1]
        return Status(by_vendor=by_vendor)

    def _output_of(self, body: list[tree.Statement]) -> Text:
        if not body:
            return UNKNOWN_TEXT
        variables, place = self.shell.variables, self._place
        self.shell.assign(_OUTPUT, Text.of(""))
        inner = replace(place, captured=True, piped=False)
        self._substituted = self._subshell(partial(self._block, body), inner)
        output = self.shell.variables[_OUTPUT]
        self.shell.variables, self._place = variables, place
        return output

    def _output(self, value: Text, place: Place, replaces: bool = False) -> None:
        if place.captured:
            before = self.shell.variables.get(_OUTPUT)
            kept = [before] if before and not replaces and before.text else []
            self.shell.assign(_OUTPUT, concatenated([*kept, value], NOWHERE))

    def _simple(self, simple: tree.Simple, place: Place) -> Status:
        is_bare = not simple.words and not simple.declares
        program = _program(simple)
        is_hidden = (place.piped and not self.pipefail) or (place.captured and not place.fatal)
        place = replace(place, fatal=self.errexit and not is_hidden)
        shown = place.shown or (program in PRINTERS and not place.captured)
        around = replace(place, tested=False, leads=False, fatal=False, final=False, shown=shown)
        # Only a bare assignment passes on the status of what it substitutes.
        self._place, self._substituted = place if is_bare else around, Status(True)
        self.shell.is_testing = program in _TESTS
        values = [self.shell.value(word, split=program not in _TESTS) for word in simple.words]
        self.shell.is_testing = False
        if program not in PRINTERS or simple.output or place.piped:
            self._words.update(each.text for value in values for each in value.choices)
        outer, is_prefix = self.shell.variables, not (is_bare or simple.declares)
        command = (self._statements,) * is_prefix
        names = [assignment.name.text for assignment in simple.assignments]
        for assignment in simple.assignments:
            self._assign(assignment, place, is_prefix or simple.declares == "export", command)
        if is_bare or simple.declares:
            texts = [value.text for value in values]
            if simple.declares == "export" or "-x" in texts or self._exports_all:
                self._export([*texts, *names])
            return self._substituted
        if program in _TESTS:
            if any(name.startswith("HSA_OVERRIDE") for name in _names_in(simple.words)):
                # Owners of supported cards leave it unset.
                return Status(any(value.text == "-z" for value in values))
            return conditions.test(values[1 : None if program == "test" else -1])
        words = enumerate(simple.words) if self.shell.is_closed else ()
        kept = {index for index, word in words if index and not word.may_vanish}
        count = max(len(value.choices) for value in values)
        lines = (fields(values, choice, kept) for choice in range(count))
        own = set(names) - self.exported
        self._export(own)
        statuses = [self._run(words, values, simple, place) for words in lines if words]
        if names:
            self.exported -= own
            others = {k: v for k, v in self.shell.variables.items() if k not in names}
            self.shell.variables = others | {name: outer[name] for name in names if name in outer}
        return either(statuses)

    def _export(self, names: Iterable[str]) -> None:
        if self.shell.is_closed and len(self.exported) < MOST_VARIABLES:
            self.exported = self.exported.union(names)

    def _assign(
        self,
        assignment: tree.Assignment,
        place: Place,
        exported: bool,
        command: tuple[int, ...] = (),
    ) -> None:
        name = assignment.name.text
        value = self.shell.array(assignment.values, assignment.span)
        if assignment.appends:
            before = self.shell.variables.get(name, UNKNOWN_TEXT)
            value = concatenated([before, Text.of(SEPARATOR), value], assignment.span)
        self.shell.assign(name, value)
        parts = (part for word in assignment.values for part in word.parts)
        can_repeat = exported and not any(isinstance(part, tree.Substitution) for part in parts)
        written = assignment.span if can_repeat else None
        self._words.update([name, *(each.text for each in value.choices)])
        self.steps.append(Setting(assignment.name, value, place, written, self._arms + command))

    def _run(
        self, words: list[Excerpt], values: list[Text], simple: tree.Simple, place: Place
    ) -> Status:
        is_last = self.shell.is_closed and words[0].text == "exec" and len(words) > 1
        pairs, words = unwrapped(words)
        variables = self.shell.variables
        for name, value in (pair.partition("=") for pair in pairs):
            branch = (*self._arms, self._statements)
            self.steps.append(setting := Setting(name, Text((value or name,)), place, None, branch))
            variables = {**variables, name.text: setting.value}
        if words[0].text in self._functions:
            return self._call(words[0].text, words[1:], place)
        if (script := inner_script(words)) and self._depth < DEEPEST_CALL:
            return self._subshell(partial(self._inner, script, words), place)
        if words[0].text in ("source", ".") and words[1:] and self._depth < DEEPEST_CALL:
            if text := self.sourced(words[1].text):
                self.steps.append(Run(words, place, variables))
                kept, self._depth = len(self.steps), self._depth + 1
                self._source(Excerpt.at(text), place)
                self._depth -= 1
                del self.steps[kept:]  # They lie in another file. Only its variables stay.
                return Status(True)
        sought = looked_for(words)
        entry = tool((sought or words[0]).text)
        if entry and not sought and place.leads and not is_query([word.text for word in words]):
            place = replace(place, tested=False)
        run = Run(words, place, variables, entry, bool(sought), simple.output)
        run.exported = self.exported.union(pair.text.partition("=")[0] for pair in pairs)
        if (
            simple.in_shell
            and not self._depth
            and (last := words[-1].span) == simple.words[-1].span
        ):
            run.is_written_out = self.shell.file[last.end : last.end + 1] in " \r\n;"
        self.steps.append(run)
        status, output = self._builtin(run, values) or result_of(run, values)
        code = Text.of(_CODES[False if run.is_missing else status.succeeds])
        self.shell.assign("?", replace(code, by_vendor=status.by_vendor, probe=output.probe))
        if not simple.output:
            self._output(output, place)
        self._is_running &= not is_last
        return status

    def _inner(self, script: Excerpt, words: list[Excerpt], place: Place) -> Status:
        self._depth += 1
        if words[0].text != "eval":
            place = replace(place, final=place.final or (place.fatal and not place.tested))
            self.errexit = self.pipefail = False
            self.set_options(" ".join(word.text for word in words if word is not script))
        status = self._source(script, place)
        self._depth -= 1
        return status

    def _builtin(self, run: Run, values: list[Text]) -> tuple[Status, Text] | None:
        name, *given = (word.text for word in run.words)
        status = Status(True)
        if name in PRINTERS:
            shown = values[1:] if name == "echo" and len(values) == 2 else [UNKNOWN_TEXT]
            return status, Text.made_from(values, shown[0].choices)
        if name in ("exit", "return", "break", "continue"):
            status = self._leave(run, values)
        elif name == "set":
            self.set_options(run.line)
        elif name == "getopts" and len(given) == 2:
            status = arguments.read_option(self.shell, *given)
        elif name in ("read", "unset", "mapfile", "readarray", "getopts"):
            for argument in given:
                self.shell.assign(argument, Text.of("") if name == "unset" else UNKNOWN_TEXT)
            self.exported = self.exported.difference(given if name == "unset" else ())
        elif name == "shift":
            arguments.shift(self.shell, "".join(given) or "1", is_conditional=run.place.conditional)
        elif name == "false":
            status = Status(False)
        elif name not in ("true", ":"):
            return None
        return status, Text.of("")

    def _leave(self, run: Run, values: list[Text]) -> Status:
        last = self.shell.variables.get("?", UNKNOWN_TEXT)
        code = values[1] if len(values) > 1 else last
        succeeds = code.text == "0" if code.text.isdigit() else None
        status = Status(succeeds, code.by_vendor, code.probe or run.place.fallback_of)
        if code.probe and run.program == "return":
            code.probe.tested_later = True
        if run.program != "exit":
            self._leaving[run.program].append((self.shell.variables, status))
        self._is_running = False
        return status

    def _call(self, name: str, given: list[Excerpt], place: Place) -> Status:
        self._calls[name] += 1
        body = self._functions[name].body
        if self._depth >= DEEPEST_CALL or self._calls[name] > MOST_CALLS:
            self._output(UNKNOWN_TEXT, place)
            return Status(by_vendor=True)
        outer, returns = self.shell.variables, self._leaving["return"]
        self._leaving["return"] = []
        self.shell.variables = with_arguments(outer, given)
        self._depth += 1
        status = self._block(body, place)
        self._depth -= 1
        ends = self._leaving["return"] + [(self.shell.variables, status)] * self._is_running
        self._leaving["return"] = returns
        self._go_on(join([variables for variables, _ in ends]))
        restored = {key: outer[key] for key in ARGUMENTS if key in outer}
        self.shell.variables = {**with_arguments(self.shell.variables, []), **restored}
        result = either([status for _, status in ends])
        is_unfollowed = result.succeeds is None and (vendor_of(name) or status.by_vendor)
        return Status(by_vendor=True) if is_unfollowed else result


def _names_in(node: object) -> Iterator[str]:
    """Those in the words of any part of a script, whether it is run or not."""
    if isinstance(node, Excerpt):
        yield from _NAME.findall(node.text)
    elif isinstance(node, list | tuple):
        yield from (name for each in node for name in _names_in(each))
    elif isinstance(node, Struct):
        yield from [node.name] if isinstance(node, tree.Parameter) else ()
        yield from _names_in(astuple(node))


def _skip(operator: str, _: Place) -> Status:
    return Status(operator == "||")


def _as_test(place: Place) -> Place:
    return replace(place, tested=True, leads=False, final=False)


def _is_question(name: str) -> bool:
    return name.lstrip("_").startswith(("has_", "have_", "is_"))


def _program(statement: tree.Statement) -> str:
    words = statement.words if isinstance(statement, tree.Simple) else []
    parts = (part for word in words[:1] for part in word.parts)
    return "".join(part.text for part in parts if isinstance(part, Excerpt))
