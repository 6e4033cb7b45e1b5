"""A quantity's formula, in spreadsheet spelling: parsed into steps, and worked out on arrays."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cmcore.study.answers import quietly
from cmcore.words import listed

# As in Excel.
LONGEST_FORMULA = 8192
PLAIN_WORD = r"[^\W\d][\w.]*"
BRACKETED = r"\[(?:[^\]]|\]\])+\]"

# -A^2 and 1 < A < 3 are left out: a spreadsheet and a textbook read them differently.
_GRAMMAR = rf"""
?start: sum | sum COMPARISON sum -> binary
?sum: product | sum SIGN product -> binary
?product: factor | product TIMES factor -> binary
?factor: power | signed
?power: atom | power POWER (atom | signed) -> binary
signed: SIGN (atom | signed)
?atom: NUMBER -> number | (WORD | BRACKETED) -> id | "(" start ")"
    | WORD "(" start (_BETWEEN start)* ")" -> call
COMPARISON: "<=" | ">=" | "<>" | "<" | ">" | "="
SIGN: "+" | "-" | "−"
TIMES: "*" | "/" | "×"
POWER: "^"
_BETWEEN: "," | ";"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?(\s*%)?/
WORD: /{PLAIN_WORD}/
BRACKETED: /{BRACKETED}/
%ignore /\s+/
"""
COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "<>": np.not_equal,
}
# The number of arguments of each; None for any.
_FUNCTIONS = {
    "SUM": None,
    "MIN": None,
    "MAX": None,
    "IF": 3,
    "EXP": 1,
    "LN": 1,
    "SQRT": 1,
    "ABS": 1,
}
_ARITHMETIC: dict[str, Any] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power},
    **{"SUM": np.add, "MIN": np.minimum, "MAX": np.maximum},
    **{"negate": np.negative, "EXP": np.exp, "LN": np.log, "SQRT": np.sqrt, "ABS": np.abs},
}
_SPELLING = "Use + - * / ^, comparisons and brackets, as in (T1 + T2) * 0.5."
_REMEDIES = {
    "^": "Write -(A^2) or (-A)^2: spreadsheets and textbooks read -A^2 differently.",
    ",": "Write decimals with a point, and thousands with nothing between.",
    ":": "Name each id, as in SUM(T1, T2, T3). One with a : in it goes in square brackets.",
    **dict.fromkeys(COMPARISONS, "Compare two things at a time, as in (1 < A) * (A < 3)."),
}

Folded = TypeVar("Folded")


class Step(NamedTuple):
    """`action` is `number`, `id`, or an operator or function that `takes` the last values."""

    action: str
    takes: int = 0
    number: float = 0
    text: str = ""

    @property
    def is_digits(self) -> bool:
        return self.action == "number" and self.text.isdecimal()


Steps = tuple[Step, ...]


class BadFormula(Exception):
    """What was `found`, to follow "The formula of X"; and the remedy."""

    def __init__(self, found: str, remedy: str) -> None:
        super().__init__(found, remedy)
        self.found, self.remedy = found, remedy


def parse(text: str) -> Steps:
    """In the order in which they are worked out, so that no depth of brackets needs recursion."""
    from lark import UnexpectedCharacters, UnexpectedToken

    if len(text) > LONGEST_FORMULA:
        found = f"has {len(text):,} characters, and the limit is {LONGEST_FORMULA:,}"
        raise BadFormula(found, "Make quantities of its parts.")
    text = text.strip().removeprefix("=")
    if ";" in re.sub(BRACKETED, "", text):
        # Where ; separates arguments, the comma is the decimal mark.
        text = re.sub(rf"({BRACKETED})|(?<=\d),(?=\d)", lambda match: match[1] or ".", text)
    try:
        return _parser().parse(text)
    except UnexpectedCharacters as error:
        start, sign = error.pos_in_stream or 0, error.char
    except UnexpectedToken as error:
        start, sign = error.token.start_pos or 0, str(error.token)
    if not sign:
        raise BadFormula("ends too early", "Complete it, and close each bracket.")
    is_negated = sign != "^" or text[:start].rstrip()[-1:] not in "(+-*/^,;"
    remedy = _REMEDIES.get(sign, _SPELLING) if is_negated else _SPELLING
    raise BadFormula(f"cannot be read from {text[start : start + 20]!r} on", remedy)


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", transformer=_ToSteps())


class _ToSteps:
    """A method for each rule of the grammar."""

    def number(self, parts: Sequence[str]) -> Steps:
        (text,) = map(str, parts)
        if re.match(r"0\d", text):
            raise BadFormula(f"has the number {text}", _REMEDIES[","])
        value = float(text.rstrip("%")) / (100 if text.endswith("%") else 1)
        return (Step("number", number=value, text=text),)

    def id(self, parts: Sequence[str]) -> Steps:
        (text,) = map(str, parts)
        return (Step("id", text=text[1:-1].replace("]]", "]").strip() if text[0] == "[" else text),)

    def signed(self, parts: Sequence[Any]) -> Steps:
        sign, steps = parts
        return steps if sign == "+" else (*steps, Step("negate", 1))

    def binary(self, parts: Sequence[Any]) -> Steps:
        left, operator, right = parts
        return (*left, *right, Step({"−": "-", "×": "*"}.get(operator, str(operator)), 2))

    def call(self, parts: Sequence[Any]) -> Steps:
        typed, *arguments = parts
        if (name := typed.upper()) not in _FUNCTIONS:
            remedy = f"There are {listed(_FUNCTIONS)}. To multiply, write *."
            raise BadFormula(f"has the unknown function {typed[:40]}", remedy)
        if (count := _FUNCTIONS[name] or len(arguments)) != len(arguments):
            example = "IF(A > 5, B, 0)" if count > 1 else f"{name}(A)"
            found = f"gives {name} {len(arguments)} values, and it takes {count}"
            raise BadFormula(found, f"Write it as {example}, and decimals with a point.")
        for before, after in pairwise(arguments) if _FUNCTIONS[name] is None else ():
            # MAX(A, 0,5) and SUM(A * 0,5) are valid, but nobody means them so.
            are_numbers = len(before) == len(after) == 1 and before[0].is_digits
            is_times_0 = before[-2:] == (Step("number", text="0"), Step("*", 2))
            if after[0].is_digits and (are_numbers or is_times_0):
                split = f"{0 if is_times_0 else before[0].text},{after[0].text}"
                raise BadFormula(f"gives {name} {split} as two values", _REMEDIES[","])
        return (*(step for steps in arguments for step in steps), Step(name, count))


def ids_in(steps: Steps) -> list[str]:
    return list(dict.fromkeys(step.text for step in steps if step.action == "id"))


def fold(steps: Steps, take: Callable[[Step, list[Folded]], Folded]) -> Folded:
    """What `take` makes of the last step, given what it made of the arguments of each."""
    stack: list[Folded] = []
    for step in steps:
        first = len(stack) - step.takes
        stack[first:] = [take(step, stack[first:])]
    return stack[0]


@quietly
def evaluate(steps: Steps, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """NaN wherever a spreadsheet would show an error."""

    def take(step: Step, arguments: list[Any]) -> Any:
        if not arguments:
            return values[step.text] if step.action == "id" else np.float64(step.number)
        if step.action == "IF":
            test, yes, no = arguments
            return np.where(np.isnan(test), np.nan, np.where(test, yes, no))
        if step.action in COMPARISONS:
            result = COMPARISONS[step.action](*arguments) * 1.0
        elif (operation := _ARITHMETIC[step.action]).nin == 1:
            result = operation(*arguments)
        else:
            result = reduce(operation, arguments)
        if step.action in COMPARISONS or step.action == "^":
            # These would make a number of an error: NaN ** 0 is 1.
            result = np.where(np.isnan(arguments[0]) | np.isnan(arguments[1]), np.nan, result)
        return result if np.isfinite(result).all() else np.where(np.isinf(result), np.nan, result)

    return fold(steps, take)
