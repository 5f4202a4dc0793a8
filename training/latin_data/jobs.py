"""What the scripts that build the shipped models share."""

import logging
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from operator import call

from tqdm import tqdm

from lstmnet.errors import InputError

logging.getLogger("fontTools").setLevel(logging.ERROR)  # It remarks on harmless flaws of fonts.


def require_packages(packages: list[str]) -> None:
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    found = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    if missing := [package for package in packages if f"{package} installed" not in found]:
        fix = f"apt-get install --no-install-recommends {' '.join(missing)}"
        raise InputError("Debian packages are missing", fix)


def run_jobs(title: str, jobs: list[Callable[[], None]], processes: int | None) -> None:
    with ProcessPoolExecutor(processes) as pool:
        list(tqdm(pool.map(call, jobs), title, len(jobs), disable=not jobs, mininterval=2))
