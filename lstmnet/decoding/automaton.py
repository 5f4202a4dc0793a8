"""A regular expression as a deterministic automaton that accepts exactly what `re.fullmatch` does.

`re`'s own parser reads the pattern, and its own engine says which characters each class holds. The parse
becomes a nondeterministic automaton (Thompson's construction), and that a deterministic one (the subset
construction). The result can be exponentially larger than the pattern, so the work is counted and limited.
"""

import enum
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple, TypeAlias

from lstmnet.errors import InputError

MAX_LENGTH = 2000
MAX_STATES = 1000
MAX_NODES = 20_000
MAX_STEPS = 500_000
MAX_NAMED = 100_000

_UNSUPPORTED = {
    "GROUPREF": "a back-reference",
    "GROUPREF_EXISTS": "a conditional group",
    "ATOMIC_GROUP": "an atomic group",
    "POSSESSIVE_REPEAT": "a possessive repeat",
    "ASSERT": "a look-behind",
    "ASSERT_NOT": "a look-behind",
    "AT": r"\b or \B",
}


class Automaton(NamedTuple):
    """State 0 is the start. Characters that the pattern cannot tell apart share a symbol."""

    symbols: dict[str, int]
    transitions: list[dict[int, int]]  # For each state, the next state by symbol. Any other symbol fails.
    accepting: list[bool]


def build_automaton(pattern: str | re.Pattern[str], characters: Iterable[str]) -> Automaton:
    """The automaton of `pattern`, in NFC, over `characters`, none of which may be a line feed."""
    parsed = _parse(pattern)
    try:
        return _Builder("".join(sorted(characters))).build(parsed)
    except (RecursionError, OverflowError) as error:
        raise _too_complex() from error


def named_characters(pattern: str | re.Pattern[str]) -> set[str]:
    """Those that `pattern` spells out, singly or in a range."""
    ranges, waiting = set(), [_parse(pattern)]
    while waiting:
        match item := waiting.pop():
            case (operator, code) if operator is _parser.LITERAL:
                ranges.add((code, code))
            case (operator, (first, last)) if operator is _parser.RANGE:
                ranges.add((first, last))
            case tuple() | list() | _parser.SubPattern():
                waiting += list(item)
    if sum(last + 1 - first for first, last in ranges) > MAX_NAMED:
        raise InputError(f"names over {MAX_NAMED:,} characters", "use narrower ranges")
    return {chr(code) for first, last in ranges for code in range(first, last + 1)}


def _parse(pattern: str | re.Pattern[str]) -> Any:
    text, flags = (pattern.pattern, pattern.flags) if isinstance(pattern, re.Pattern) else (pattern, 0)
    if not isinstance(text, str):
        raise InputError(
            f"is {type(text).__name__}, not text", "give a string or a pattern compiled from one"
        )
    if len(text) > MAX_LENGTH:
        raise _too_complex()
    try:
        return _parser.parse(unicodedata.normalize("NFC", text), flags)
    except (RecursionError, OverflowError) as error:
        raise _too_complex() from error
    except (re.error, ValueError) as error:  # The latter is for flags that contradict each other.
        raise InputError(str(error), "write a Python regular expression") from error


class _Kind(enum.Enum):
    CHARACTER = enum.auto()  # Takes one character of the class `argument`.
    BRANCH = enum.auto()
    LINE_START = enum.auto()
    LOOKAHEAD = enum.auto()  # `argument` is whether it must match, and its first node.
    END = enum.auto()


class _Node(NamedTuple):
    kind: _Kind
    successors: list[int]
    argument: Any = None


# A thread is one way to match the text so far: the node reached, and the lookaheads that are still undecided,
# each as whether it must match and the state that it has reached. A state is the set of all such threads.
# Those with the same lookaheads are kept together, with their nodes as the bits of one integer.
_Lookaheads: TypeAlias = frozenset[tuple[bool, "_State"]]
_State: TypeAlias = frozenset[tuple[_Lookaheads, int]]

_END, _LOOKAHEAD_END = 0, 1  # Nodes. The second takes any character and stays: the rest does not matter.
_ANY_CHARACTER = _parser.ANY, None
_NO_LOOKAHEADS: _Lookaheads = frozenset()
_MATCHED: _State = frozenset([(_NO_LOOKAHEADS, 1 << _LOOKAHEAD_END)])


class _Closure(NamedTuple):
    """Where a node leads without taking a character."""

    state: _State
    # The bits of the character nodes that lead to a node on the way, and so to nothing that `state` lacks.
    covered: int


def _state(threads: dict[_Lookaheads, int]) -> _State:
    return _MATCHED if threads.get(_NO_LOOKAHEADS, 0) >> _LOOKAHEAD_END & 1 else frozenset(threads.items())


class _Builder:
    """Builds one automaton, within MAX_STEPS."""

    def __init__(self, characters: str) -> None:
        self._characters = characters
        self._steps = 0
        self._classes: dict[tuple[str, int], frozenset[str]] = {}
        self._nodes = [_Node(_Kind.END, [])]
        self._add_item(*_ANY_CHARACTER, flags=0, successor=_LOOKAHEAD_END)  # This is _LOOKAHEAD_END.
        self._closures: dict[tuple[int, bool], _Closure] = {}
        # The bits of the character nodes that lead to each node, and of those that take each symbol.
        self._leading_to: dict[int, int] = defaultdict(int)
        self._taking: dict[int, int] = defaultdict(int)

    def build(self, parsed: Any) -> Automaton:
        first_node = self._add_sequence(parsed, parsed.state.flags, _END)
        symbols = self._group_characters()
        self._index_nodes(symbols)
        states = [self._closure(first_node, at_start=True).state]
        numbers, transitions = {states[0]: 0}, []
        for state in states:  # It grows as new ones are reached.
            row, nodes = {}, reduce(or_, (nodes for _, nodes in state), 0)
            for symbol in [symbol for symbol, taking in self._taking.items() if taking & nodes]:
                if following := self._advance(state, symbol):
                    row[symbol] = numbers.setdefault(following, len(states))
                    if row[symbol] == len(states):
                        states.append(following)
            if len(states) > MAX_STATES:
                raise _too_complex()
            transitions.append(row)
        return Automaton(symbols, transitions, list(map(self._accepts, states)))

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise _too_complex()

    def _add(self, kind: _Kind, successors: list[int], argument: Any = None) -> int:
        if len(self._nodes) == MAX_NODES:
            raise _too_complex()
        self._nodes.append(_Node(kind, successors, argument))
        return len(self._nodes) - 1

    def _add_sequence(self, items: Any, flags: int, successor: int) -> int:
        """Add nodes that match `items` and then go on to `successor`. Returns the first of them."""
        self._spend(1 + len(items))
        for operator, argument in reversed(list(items)):
            successor = self._add_item(operator, argument, flags, successor)
        return successor

    def _add_item(self, operator: Any, argument: Any, flags: int, successor: int) -> int:
        match operator.name:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                return self._add(_Kind.CHARACTER, [successor], self._members((operator, argument), flags))
            case "BRANCH":
                return self._add(
                    _Kind.BRANCH, [self._add_sequence(each, flags, successor) for each in argument[1]]
                )
            case "SUBPATTERN":
                _, flags_on, flags_off, items = argument
                return self._add_sequence(
                    items, _compiler._combine_flags(flags, flags_on, flags_off), successor
                )
            case "MAX_REPEAT" | "MIN_REPEAT":  # Greedy or lazy, the same texts match in full.
                least, most, items = argument
                return self._add_repeat(least, most, items, flags, successor)
            case "FAILURE":
                return self._add(_Kind.BRANCH, [])
            case "ASSERT" | "ASSERT_NOT" if argument[0] > 0:
                return self._add_lookahead(operator.name == "ASSERT", argument[1], flags, successor)
            case "AT" if argument.name in ("AT_BEGINNING", "AT_BEGINNING_STRING"):
                return self._add(_Kind.LINE_START, [successor])
            case "AT" if argument.name in ("AT_END", "AT_END_STRING"):
                return self._add_lookahead(False, [_ANY_CHARACTER], flags, successor)
        raise InputError(
            f"has {_UNSUPPORTED.get(operator.name, 'syntax')}, which cannot guide a search",
            "use only classes, groups, |, repeats, anchors and lookaheads",
        )

    def _add_repeat(self, least: int, most: int, items: Any, flags: int, successor: int) -> int:
        if most == _parser.MAXREPEAT:
            first = self._add(_Kind.BRANCH, [successor])
            self._nodes[first].successors.append(self._add_sequence(items, flags, first))
        else:
            first = successor
            for _ in range(most - least):
                first = self._add(_Kind.BRANCH, [successor, self._add_sequence(items, flags, first)])
        for _ in range(least):
            first = self._add_sequence(items, flags, first)
        return first

    def _add_lookahead(self, must_match: bool, items: Any, flags: int, successor: int) -> int:
        return self._add(
            _Kind.LOOKAHEAD, [successor], (must_match, self._add_sequence(items, flags, _LOOKAHEAD_END))
        )

    def _members(self, item: Any, flags: int) -> frozenset[str]:
        """The characters that `re` matches with one item of a parse."""
        key = repr(item), flags
        if key not in self._classes:
            compiled = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags)
            self._classes[key] = frozenset(compiled.findall(self._characters))
            self._spend(len(self._classes[key]) // 10)
        return self._classes[key]

    def _group_characters(self) -> dict[str, int]:
        """Number the characters so that those in exactly the same classes get the same symbol."""
        memberships: dict[str, list[int]] = {character: [] for character in self._characters}
        for number, members in enumerate(self._classes.values()):
            for character in members:
                memberships[character].append(number)
        symbols: dict[tuple[int, ...], int] = {}
        return {
            each: symbols.setdefault(tuple(classes), len(symbols)) for each, classes in memberships.items()
        }

    def _index_nodes(self, symbols: dict[str, int]) -> None:
        nodes_of: dict[frozenset[str], int] = defaultdict(int)
        for node, (kind, successors, members) in enumerate(self._nodes):
            if kind is _Kind.CHARACTER:
                self._leading_to[successors[0]] |= 1 << node
                nodes_of[members] |= 1 << node
        for members, nodes in nodes_of.items():
            for symbol in sorted({symbols[each] for each in members}):
                self._taking[symbol] |= nodes
        for node in range(len(self._nodes)):  # Successors come first, so closures build on finished ones.
            self._closure(node)

    def _closure(self, start: int, at_start: bool = False) -> _Closure:
        if (start, at_start) in self._closures:
            return self._closures[start, at_start]
        threads: dict[_Lookaheads, int] = defaultdict(int)
        waiting, seen, covered = [(start, _NO_LOOKAHEADS)], set(), 0
        while waiting:
            node, lookaheads = thread = waiting.pop()
            self._spend(1 + len(lookaheads))
            if thread in seen:
                continue
            seen.add(thread)
            known = self._closures.get((node, at_start))
            if not lookaheads:
                covered |= known.covered if known else self._leading_to[node]
            kind, successors, argument = self._nodes[node]
            if known:
                self._merge(threads, known.state, lookaheads)
            elif kind in (_Kind.CHARACTER, _Kind.END):
                threads[lookaheads] |= 1 << node
            elif at_start or kind is not _Kind.LINE_START:
                if kind is _Kind.LOOKAHEAD:
                    lookaheads |= {(argument[0], self._closure(argument[1], at_start).state)}
                waiting += [(successor, lookaheads) for successor in successors]
        return self._closures.setdefault((start, at_start), _Closure(_state(threads), covered))

    def _merge(self, threads: dict[_Lookaheads, int], state: _State, lookaheads: _Lookaheads) -> None:
        """Add `state` to `threads`, on condition of `lookaheads`."""
        self._spend(len(state) * (1 + len(lookaheads)))
        for own, nodes in state:
            threads[own | lookaheads] |= nodes

    def _advance(self, state: _State, symbol: int) -> _State:
        """The state after a character; empty if no match is left."""
        self._spend(1 + len(state))
        threads: dict[_Lookaheads, int] = defaultdict(int)
        for lookaheads, nodes in state:
            moving = nodes & self._taking[symbol]
            undecided = self._advance_lookaheads(lookaheads, symbol) if moving and lookaheads else lookaheads
            while moving and undecided is not None:  # The highest node comes first in the pattern.
                closure = self._closure(self._nodes[moving.bit_length() - 1].successors[0])
                self._merge(threads, closure.state, undecided)
                moving &= ~closure.covered
        return _state(threads)

    def _advance_lookaheads(self, lookaheads: _Lookaheads, symbol: int) -> _Lookaheads | None:
        """Those that a character leaves undecided, or None if one has come out the wrong way."""
        advanced = {(must_match, self._advance(state, symbol)) for must_match, state in lookaheads}
        if (True, frozenset()) in advanced or (False, _MATCHED) in advanced:
            return None
        return frozenset((must_match, state) for must_match, state in advanced if state and state != _MATCHED)

    def _accepts(self, state: _State) -> bool:
        """Whether the text may end in `state`."""
        self._spend(len(state))
        outcomes = [  # A list, so that the steps spent do not depend on the order of a set.
            [self._accepts(inner) == must_match for must_match, inner in lookaheads]
            for lookaheads, nodes in state
            if nodes & (1 << _END | 1 << _LOOKAHEAD_END)
        ]
        return any(map(all, outcomes))


def _too_complex() -> InputError:
    return InputError(
        f"is too complex (limits: {MAX_LENGTH:,} characters, {MAX_NODES:,} with its repeats written out, "
        f"{MAX_STATES:,} states, {MAX_STEPS:,} steps to compile)",
        "use smaller counts, or --words for a list",
    )
