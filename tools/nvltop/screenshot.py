# SPDX-License-Identifier: GPL-2.0
"""Run nvltop in tmux, and save its screen as a PNG picture."""
import argparse
import time
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from harness.tmux import Cell, Terminal

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 9, 18, 15, 10
BLOCKS = "▁▂▃▄▅▆▇█"
BRAILLE = 0x2800  # the font lacks these
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
BASIC_COLOURS = ["#000000", "#cd0000", "#00cd00", "#cdcd00", "#0000ee", "#cd00cd", "#00cdcd",
                 "#e5e5e5"]


class Theme(NamedTuple):
    fore: str
    back: str


DARK = Theme("#d8dadf", "#14161b")
LIGHT = Theme("#1c1e22", "#ffffff")


def xterm_colour(number: int) -> str:
    if number < 16:
        return BASIC_COLOURS[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    steps = [(number - 16) // weight % 6 for weight in (36, 6, 1)]
    return "#" + "".join(f"{55 + 40 * step if step else 0:02x}" for step in steps)


def halfway(first: str, second: str) -> str:
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]))
    return "#" + bytes((a + b) // 2 for a, b in pairs).hex()


def paint(rows: list[list[Cell]], columns: int, theme: Theme) -> Any:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{style}.ttf", FONT_SIZE) for style in ("", "-Bold")]
    size = (columns * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, theme.back)
    pen = ImageDraw.Draw(image)
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            fore = theme.fore if cell.fore is None else xterm_colour(cell.fore)
            back = theme.back if cell.back is None else xterm_colour(cell.back)
            if cell.dim:
                fore = halfway(fore, back)
            if cell.reverse:
                fore, back = back, fore
            left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            pen.rectangle((left, top, right, bottom), back)
            # As terminals do, since a font's blocks leave seams.
            if cell.text in BLOCKS:
                height = CELL_HEIGHT * (BLOCKS.index(cell.text) + 1) // len(BLOCKS)
                pen.rectangle((left, bottom + 1 - height, right, bottom), fore)
            elif 0 <= (pattern := ord(cell.text) - BRAILLE) <= 0xff:
                for bit, (across, down) in enumerate(BRAILLE_DOTS):
                    if pattern >> bit & 1:
                        corner = left + 1 + across * 4, top + 1 + down * CELL_HEIGHT // 4
                        pen.rectangle((*corner, corner[0] + 2, corner[1] + 2), fore)
            else:
                pen.text((left, top), cell.text, fore, fonts[cell.bold])
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="80x24", help="COLUMNSxROWS")
    parser.add_argument("--keys", default="", help="to type at the start")
    parser.add_argument("--seconds", type=float, default=1, help="to let the plots fill")
    parser.add_argument("--light", action="store_true", help="on a white background")
    parser.add_argument("picture")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for nvltop")
    args = parser.parse_args()
    columns, rows = map(int, args.size.split("x"))

    with Terminal("nvltop", *args.options, size=(columns, rows)) as top:
        top.expect("quit")
        top.type(args.keys)
        time.sleep(args.seconds)
        cells = top.cells()
        top.quit()
    paint(cells, columns, LIGHT if args.light else DARK).save(args.picture, optimize=True)


if __name__ == "__main__":
    main()
