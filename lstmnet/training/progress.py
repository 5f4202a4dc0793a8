"""Progress bars on stderr."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar for a terminal or a notebook. A log file, and a rank that does not log, get none."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    shown = watched and logging.getLogger("lstmnet").isEnabledFor(logging.WARNING)
    return tqdm(items, leave=False, disable=not shown, **options)
