#!/usr/bin/env python3
"""Make data/scan.jpg: the text of data/test.txt in two columns, as a slightly crooked scan at 200 dpi."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

DATA = Path(__file__).resolve().parent.parent / "data"
SIZE, MARGIN, LEADING, PAPER, INK = (1165, 1654), 110, 50, 236, 40

rows = (DATA / "test.txt").read_text("utf-8").splitlines()
page = Image.new("L", SIZE, PAPER)
draw, half = ImageDraw.Draw(page), (len(rows) + 1) // 2
draw.text((SIZE[0] / 2, 170), "Notes from the Archive", INK, ImageFont.load_default(52), anchor="ms")
for number, row in enumerate(rows):
    column, place = divmod(number, half)
    draw.text((MARGIN + 510 * column, 250 + LEADING * place), row, INK, ImageFont.load_default(31))
page = page.rotate(0.7, Image.Resampling.BICUBIC, fillcolor=PAPER).filter(ImageFilter.GaussianBlur(0.6))
grain = np.random.default_rng(0).normal(0, 2, SIZE[::-1])
Image.fromarray((page + grain).clip(0, 255).astype(np.uint8)).save(
    DATA / "scan.jpg", quality=60, dpi=(200, 200)
)
