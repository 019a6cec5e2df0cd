# SPDX-License-Identifier: GPL-2.0
"""A program in a real terminal: a tmux server of its own, on a private socket.

    with Terminal("nvltop", "--sim", "gb200-nvl72", size=(80, 24)) as top:
        top.expect("72/72 GPUs")        # a regular expression; waits for it
        top.press("Down", "Enter")      # tmux's names for keys
        top.quit()                      # "q" must end it with status 0 and the terminal sound
"""
from __future__ import annotations

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple, Optional

from harness import command, wait_for

# A shell with job control that, unlike bash, never mends the terminal's modes itself.
SESSION = """
set -m
trap : INT
ulimit -c 0
stty -g >"$FOLDER/before"
sh -c 'echo $$ >"$FOLDER/pid"; exec "$@"' sh "$@"
status=$?
while :; do
    stty -g >"$FOLDER/after"
    echo $status >"$FOLDER/status"
    read -r line || exit
    [ "$line" = fg ] || continue
    rm "$FOLDER/status"
    fg >/dev/null
    status=$?
done
"""

SETTINGS = "set -g status off\nset -s escape-time 0\nset -g default-terminal tmux-256color\n"


class Cell(NamedTuple):
    text: str = " "
    fore: Optional[int] = None  # of xterm's 256 colours; None is the terminal's own
    back: Optional[int] = None
    bold: bool = False
    reverse: bool = False
    dim: bool = False


def restyle(pen: Cell, sequence: str) -> Cell:
    """Apply the numbers of one "select graphic rendition" sequence."""
    codes = (int(code or 0) for code in sequence.split(";"))
    for code in codes:
        if code == 0:
            pen = Cell()
        elif code in (1, 2, 7):
            pen = pen._replace(bold=pen.bold or code == 1, dim=pen.dim or code == 2,
                               reverse=pen.reverse or code == 7)
        elif 30 <= code <= 49:
            colour = None if code % 10 == 9 else code % 10
            if colour == 8:
                _, colour = next(codes), next(codes)
            pen = pen._replace(fore=colour) if code < 40 else pen._replace(back=colour)
    return pen


class Terminal:
    def __init__(self, program: str, *args: object, size: tuple[int, int] = (80, 24),
                 env: Optional[dict[str, str]] = None) -> None:
        # pytest's own folders can be too long for a socket's name.
        self.folder = Path(tempfile.mkdtemp(prefix="tmux"))
        (self.folder / "settings").write_text(SETTINGS)
        own = {"FOLDER": str(self.folder), "LC_ALL": "C.UTF-8", "NO_COLOR": "", **(env or {})}
        self.tmux("-f", self.folder / "settings", "new-session", "-d", "-x", size[0], "-y", size[1],
                  "-c", os.getcwd(), "env", *(f"{name}={value}" for name, value in own.items()),
                  "sh", "-c", SESSION, "sh", *command(program, args))

    def tmux(self, *args: object) -> str:
        line = ["tmux", "-u", "-S", self.folder / "socket", *args]
        return subprocess.run(list(map(str, line)), check=True, stdout=subprocess.PIPE, timeout=60,
                              encoding="utf-8", errors="replace").stdout

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def whole_frame(self) -> str:
        """tmux reads a frame in pieces, so one look can catch half of it. Look until two agree."""
        screen = self.screen()
        for _ in range(5):
            screen, before = self.screen(), screen
            if screen == before:
                break
        return screen

    def cells(self) -> list[list[Cell]]:
        """The screen with its colours. Rows may lack their trailing blanks."""
        rows, pen = [], Cell()
        for line in self.tmux("capture-pane", "-p", "-e", "-N").splitlines():
            row = []
            for sequence, text in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
                if text:
                    row.append(pen._replace(text=text))
                else:
                    pen = restyle(pen, sequence)
            rows.append(row)
        return rows

    def expect(self, *patterns: str, without: Optional[str] = None) -> str:
        """Wait for a screen that has every pattern, and return it."""
        def matching() -> Optional[str]:
            status, screen = self.status(), self.whole_frame()
            if (all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns)
                    and not (without and re.search(without, screen, re.MULTILINE))):
                return screen
            assert status is None, f"it ended with status {status}"
            return None
        try:
            return str(wait_for(matching, f"{patterns} without {without}"))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen()}") from None

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def type(self, text: str) -> None:
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def click(self, column: int, row: int, button: int = 0) -> None:
        """From 0, in the first 95 columns. Buttons 64 and 65 are the wheel: no release."""
        if self.tmux("display-message", "-p", "#{mouse_sgr_flag}").strip() == "1":
            press = f"\x1b[<{button};{column + 1};{row + 1}M"
            release = press[:-1] + "m"
        else:
            press, release = (f"\x1b[M{32 + code:c}{33 + column:c}{33 + row:c}"
                              for code in (button, 3))
        self.type(press + (release if button < 64 else ""))

    def resize(self, columns: int, rows: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def number(self, name: str) -> Optional[int]:
        try:
            return int((self.folder / name).read_text())
        except (FileNotFoundError, ValueError):
            return None

    def pid(self) -> int:
        return int(wait_for(lambda: self.number("pid"), "the program to start"))

    def status(self) -> Optional[int]:
        """As the shell gives it once the program has ended or stopped; until then None."""
        return self.number("status")

    def wait(self) -> Optional[int]:
        wait_for(lambda: self.status() is not None, "the program to end")
        return self.status()

    def resume(self) -> None:
        self.press("fg", "Enter")
        wait_for(lambda: self.status() is None, "the program to go on")

    def sound(self) -> bool:
        """Whether the shell has the terminal back as it was."""
        flags = "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{keypad_cursor_flag}"
        return (self.tmux("display-message", "-p", flags).split() == ["0", "1", "0", "0"]
                and (self.folder / "before").read_text() == (self.folder / "after").read_text())

    def quit(self) -> None:
        self.press("q")
        assert self.wait() == 0, self.screen()
        wait_for(self.sound, "a sound terminal")

    def hang_up(self) -> None:
        self.tmux("kill-server")
        shutil.rmtree(self.folder, ignore_errors=True)

    def close(self) -> None:
        """Kill whatever still runs: a hang-up can leave LeakSanitizer spinning for ever."""
        if not self.folder.exists():
            return
        if self.status() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid(), signal.SIGKILL)
        self.hang_up()

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
