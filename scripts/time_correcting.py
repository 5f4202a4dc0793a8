"""How soon `lstmnet correct` shows the first of 1,000 scans, and how fast it saves a line while it trains.

    python scripts/time_correcting.py PAGES

PAGES is a folder of transcribed PAGE or ALTO files with their JPEGs. Needs Playwright and `chromium`.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import Request, urlopen

from playwright.sync_api import sync_playwright

SCANS, CONFIRMATIONS = 1000, 40


@contextlib.contextmanager
def served(folder):
    command = [sys.executable, "-m", "lstmnet", "correct", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def ask(address, method="GET", **fields):
    content = json.dumps(fields).encode() if fields else None
    with urlopen(Request(address, content, {"Content-Type": "application/json"}, method=method)) as response:
        return json.load(response)


def first_page(scan, folder):
    """From the start of the command until a read line has the focus, in a browser that is already open."""
    first = shutil.copy(scan, folder / "0.jpg")
    for number in range(1, SCANS):
        os.link(first, folder / f"{number}.jpg")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        with served(folder) as address:
            page.goto(address)
            page.wait_for_selector("li.current textarea:focus", timeout=300_000)
            print(f"The first of {SCANS:,} scans: {time.perf_counter() - started:.1f} s")


def confirmations(pages, folder):
    shutil.copytree(pages, folder, dirs_exist_ok=True)
    with served(folder) as address:
        sheet, times = f"{address}sheets/0", []
        line = ask(sheet)["lines"][0]
        while not ask(f"{sheet}/status")["training"]:
            time.sleep(0.2)
        while len(times) < CONFIRMATIONS and ask(f"{sheet}/status")["training"]:
            change = {"version": line["version"], "text": f"{line['text']}.", "confirmed": True}
            started = time.perf_counter()
            line = ask(f"{sheet}/lines/{line['key']}", "PUT", **change)
            times.append(1000 * (time.perf_counter() - started))
            time.sleep(0.2)
    print(
        f"{len(times)} confirmations: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scans, tempfile.TemporaryDirectory() as copies:
        first_page(min(Path(sys.argv[1]).rglob("*.jpg")), Path(scans))
        confirmations(sys.argv[1], Path(copies))
