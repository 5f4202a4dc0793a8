"""Page images and multi-page files, loaded once for all their lines and released after the last."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from lstmnet.errors import InputError

Value = TypeVar("Value")

_loaded: dict["CachedPage[Any]", None] = {}  # The least recently used first.
_loaded_lock = threading.Lock()


class CachedPage(Generic[Value]):
    """The result of `load`, kept until `line_count` different lines have asked for it.

    Callers may skip lines, so the oldest page is also evicted once more are loaded than threads could use.
    """

    def __init__(self, load: Callable[[], Value], line_count: int = 0) -> None:
        self.line_count = line_count
        self._load = load
        self._lock = threading.RLock()
        self._lines_served: set[int] = set()
        self._value: Value | None = None
        self._problem: InputError | None = None

    def get(self, line_index: int) -> Value:
        with self._lock:
            value = self.peek()
            self._keep(value, line_index)
            return value

    def hold(self, value: Value | None = None) -> None:
        """Load the value now, unless it is given, and keep it for the lines that have yet to ask."""
        with self._lock:
            self._keep(self.peek() if value is None else value, None)

    def skip(self, line_index: int) -> None:
        """That line will not ask."""
        with _loaded_lock:
            self._lines_served.add(line_index)
            if self in _loaded and len(self._lines_served) >= self.line_count:
                self._evict()

    def raise_problem(self) -> None:
        """Raise the error of a load that failed, if one did."""
        if problem := self._problem:
            raise InputError(problem.cause, problem.fix, problem.source)

    def peek(self) -> Value:
        """The value, without caching it. A load that failed is not tried again."""
        with self._lock:
            self.raise_problem()
            if (value := self._value) is None:
                try:
                    value = self._load()
                except InputError as error:
                    # A copy, since the error's traceback would keep the image in memory.
                    self._problem = InputError(error.cause, error.fix, error.source)
                    raise
            return value

    def _keep(self, value: Value, line_index: int | None) -> None:
        with _loaded_lock:
            self._value = value
            if line_index is not None:
                self._lines_served.add(line_index)
            _loaded.pop(self, None)
            _loaded[self] = None
            if len(self._lines_served) >= self.line_count:
                self._evict()
            while len(_loaded) > threading.active_count() + 1:
                next(iter(_loaded))._evict()

    def _evict(self) -> None:
        self._value = None
        self._lines_served.clear()
        del _loaded[self]
