"""Turns a filter that the server has accepted into a test of rows. No part of it is run as SQL."""

import operator
import re
from collections.abc import Callable

from pyspark.sql import Column
from pyspark.sql import functions as F

from icefork._spark.columns import FLOATS, Field, decode, literal

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|\w[\w.]*|[<>!=]=|<>|\S""")
_ORDERS: dict[str, Callable[[Column, Column], Column]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def matches(text: str, columns: Field, row: Column) -> Column:
    return _Parser(text, columns, row).any_of()


class _Parser:
    def __init__(self, text: str, columns: Field, row: Column) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)
        self._paths = columns.paths()
        self._row = row

    def any_of(self) -> Column:
        test = self._all_of()
        while self._accept("or"):
            test |= self._all_of()
        return test

    def _all_of(self) -> Column:
        test = self._operand()
        while self._accept("and"):
            test &= self._operand()
        return test

    def _operand(self) -> Column:
        if self._accept("("):
            test = self.any_of()
            self._accept(")")
            return test
        path = self._paths[self._take('"')]
        value = decode(path.of(self._row), path.field)
        if self._accept("is", "null"):
            return value.isNull()
        if self._accept("is", "not", "null"):
            return value.isNotNull()
        return self._comparison(value, path.field)

    def _comparison(self, value: Column, field: Field) -> Column:
        # To Spark, NaN is the highest number. To the server it is unequal to every number, and has no order.
        is_number = ~F.isnan(value) if field.type in FLOATS else F.lit(True)
        if order := _ORDERS.get(self._tokens[0]):
            self._take()
            return is_number & order(value, literal(self._take("'"), field))
        negated = self._accept("not") or self._tokens[0] in ("!=", "<>")
        is_list = self._take().lower() == "in" and self._accept("(")
        texts = [self._take("'")]
        while is_list and self._take() == ",":
            texts.append(self._take("'"))
        found = is_number & value.isin([literal(text, field) for text in texts])
        return ~found if negated else found

    def _accept(self, *words: str) -> bool:
        if [token.lower() for token in self._tokens[: len(words)]] != list(words):
            return False
        del self._tokens[: len(words)]
        return True

    def _take(self, quote: str = "") -> str:
        token = self._tokens.pop(0)
        return token[1:-1].replace(quote * 2, quote) if token[0] == quote else token
