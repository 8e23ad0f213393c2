r"""A formula is read as a tree, which is the same for `2√3/3`, `(2*sqrt(3))/3` and `\frac{2\sqrt{3}}{3}`.

There is no algebra: terms and factors keep their order. What people read in two ways, such as `a/bc`, is not read.
"""

from functools import lru_cache

from xplearn.envs.scoring.symbols import FUNCTIONS, is_letter, is_number, may_be_a_formula, symbols_of

Tree = str | tuple["Tree", ...]
"""A tree is a symbol, or an operator and its operands. A sign and a divisor are factors of a product."""

DEEPEST = 20
_SIGNS = ("+", "-", "±", "∓")
_RELATIONS = frozenset(("<", ">", "=", "<=", ">=", "!=", "∈"))
ROOTS = {"√": "2", "∛": "3"}
OPENING = ("(", "[", "{", "⌊", "⌈")
_CLOSING = (")", "]", "}", "⌋", "⌉")


@lru_cache(1024)
def read_formula(text: str) -> Tree | None:
    """Return the tree of a plain text, or None if the text is not clearly one formula."""
    try:
        return _Parser(symbols_of(text)).whole() if may_be_a_formula(text) else None
    except _UnreadableError:
        return None


def _joined(operator: str, operands: list[Tree]) -> Tree:
    """Return the sum or the product, without the brackets around a sum in a sum, or a product in a product."""
    flat: list[Tree] = []
    for operand in operands:
        is_the_same_kind = isinstance(operand, tuple) and operand[0] == operator
        flat += operand[1:] if is_the_same_kind else [operand]
    return flat[0] if len(flat) == 1 else (operator, *flat)


class _UnreadableError(Exception):
    pass


class _Parser:
    """Each method reads one part of the grammar, from the loosest to the tightest."""

    def __init__(self, symbols: list[str]) -> None:
        self._rest = ["", *reversed(symbols)]
        self._last = ""
        self._open: list[str] = []
        self._depth = 0

    @property
    def _next(self) -> str:
        return self._rest[-1]

    def _take(self) -> str:
        if not self._next:
            raise _UnreadableError
        self._last = self._rest.pop()
        return self._last

    def whole(self) -> Tree:
        tree = self._row()
        if self._next:
            raise _UnreadableError
        return tree

    def _row(self) -> Tree:
        """Read sums and whatever stands between them, such as commas, relations and unknown commands."""
        parts: list[Tree] = []
        while self._next and not self._closes():
            if self._next in ("*", "/", "^", "_"):
                raise _UnreadableError
            parts.append(self._sum() if self._next in _SIGNS or self._begins_factor() else self._take())
        return parts[0] if len(parts) == 1 else ("row", *parts)

    def _sum(self) -> Tree:
        terms: list[Tree] = []
        while not terms or self._next in _SIGNS:
            sign = self._take() if self._next in _SIGNS else ""
            says_nothing = not sign or (sign == "+" and (bool(terms) or self._next == "∞"))
            terms.append(self._product() if says_nothing else _joined("product", [sign, self._product()]))
        return _joined("sum", terms)

    def _product(self) -> Tree:
        factors = [self._side_by_side()]
        while self._next in ("*", "/"):
            if self._take() == "*":
                factors.append(self._side_by_side())
                continue
            dividend, divisor = factors[-1], self._power()
            factors.append(("/", divisor))
            if self._begins_factor():
                if not all(isinstance(one, str) and is_number(one) for one in (dividend, divisor)):
                    raise _UnreadableError  # 1/2 x is half of x, but a/bc may divide by c too
                factors.append(self._side_by_side())
        return _joined("product", factors)

    def _side_by_side(self, *, is_argument: bool = False) -> Tree:
        """Read a product without operators. As the argument of a function, it ends at the next function."""
        factors: list[Tree] = []
        may_be_a_function = self._last.startswith("\\")
        while not factors or (self._begins_factor() and not (is_argument and self._next in FUNCTIONS)):
            first = self._next
            if factors and is_number(first) and (is_number(self._last) or self._rest[-2] != "^"):
                raise _UnreadableError  # 2 1/2 is no product, and x2 may have lost its ^ or _
            factors.append(self._power(keeps_brackets=may_be_a_function))
            may_be_a_function = is_letter(first) and first != "π"
        return _joined("product", factors)

    def _power(self, *, keeps_brackets: bool = False) -> Tree:
        is_an_argument = keeps_brackets and self._next == "("
        tree = self._atom()
        if is_an_argument and tree[0] != "sum":  # f(x/2) is not f(x)/2, but x(x+1) is x*(x+1)
            tree = ("(", tree, ")")
        return self._with_scripts(tree)

    def _with_scripts(self, tree: Tree) -> Tree:
        marks: list[str] = []
        while self._next in ("^", "_", "!", "'", "°", "%"):
            mark = self._take()
            if mark in ("^", "_") and mark in marks:
                raise _UnreadableError
            marks.append(mark)
            tree = (mark, tree, self._argument()) if mark in ("^", "_") else (mark, tree)
        return tree

    def _argument(self) -> Tree:
        """Read one operand of a root, a fraction or a script. Only here are braces no set."""
        if self._next == "-":
            return _joined("product", [self._take(), self._atom()])
        return self._atom(braces_group=True)

    def _atom(self, *, braces_group: bool = False) -> Tree:
        self._depth += 1
        if self._depth > DEEPEST or not self._begins_factor():
            raise _UnreadableError
        tree: Tree = (symbol := self._take())
        if symbol in (*OPENING, "|"):
            tree = self._bracketed(symbol, braces_group)
        elif symbol == "\\frac":
            tree = _joined("product", [self._argument(), ("/", self._argument())])
        elif symbol in ROOTS:
            degree = self._atom()[1] if self._next == "[" else ROOTS[symbol]
            tree = ("root", degree, self._argument())
        elif symbol in FUNCTIONS:
            tree = ("call", self._with_scripts(symbol), self._function_argument())
        self._depth -= 1
        return tree

    def _function_argument(self) -> Tree:
        if self._next in ("(", "{"):
            return self._argument()
        argument = self._side_by_side(is_argument=True)
        if self._next == "/":
            raise _UnreadableError  # sin x/2 may halve the angle or the sine
        return argument

    def _bracketed(self, opening: str, braces_group: bool) -> Tree:
        if opening == "{" and not braces_group:
            self._mark_such_that()
        self._open.append(opening)
        inner = self._row()
        closing = self._take()
        pair = self._open.pop() + closing
        only_groups = (pair == "{}" and braces_group) or (pair == "()" and inner[0] != "row")
        return inner if only_groups else (opening, inner, closing)

    def _mark_such_that(self) -> None:
        """Turn the bar of {x | x > 1} into a colon, since it opens no absolute value."""
        at = len(self._rest) - 1
        while is_letter(self._rest[at]) or self._rest[at] in ("(", ",", ")", "∈"):
            at -= 1
        if self._rest[at] == "|" != self._next and not _RELATIONS.isdisjoint(self._rest[:at]):
            self._rest[at] = ":"

    def _closes(self) -> bool:
        return self._next in _CLOSING or (self._next == "|" and self._open[-1:] == ["|"])

    def _begins_factor(self) -> bool:
        symbol = self._next
        if is_number(symbol) or is_letter(symbol) or symbol in FUNCTIONS:
            return True
        return symbol in (*OPENING, *ROOTS, "\\frac", "|") and not self._closes()
