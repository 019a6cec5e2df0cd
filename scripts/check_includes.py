# SPDX-License-Identifier: GPL-2.0
"""Fails if a file of the product includes a header from a layer that is not below its own."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A folder may use itself and any on an earlier line, but not one on its own line.
MODULE_LAYERS = (
    ("uapi",),
    ("kmod/core",),
    ("kmod/netlink", "kmod/sysfs", "kmod/trace"),
    ("kmod/providers",),
    ("kmod",),
)
TOOL_LAYERS = (
    ("uapi",),
    ("tools/lib/base",),
    ("tools/lib/model",),
    ("tools/lib/catalog",),
    ("tools/lib/logtext", "tools/lib/health", "tools/lib/hints"),
    ("tools/lib/format", "tools/lib/config"),
    ("tools/lib/net", "tools/lib/record", "tools/lib/netlink", "tools/lib/klog"),
    ("tools/lib/discovery", "tools/lib/journal", "tools/lib/jobs", "tools/lib/adapters"),
    ("tools/lib/source",),
    ("tools/lib/sampling",),
    ("tools/lib/link_history", "tools/lib/incident"),
    ("tools/nvld", "tools/nvlctl", "tools/nvltop", "tools/packaging/dist"),
)
SEARCH_PATH = (Path("."), Path("kmod"), Path("tools/lib"))
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

Layers = tuple[tuple[str, ...], ...]


def place(path: Path, layers: Layers) -> tuple[int, str] | None:
    """The height and name of the innermost layer that holds the path."""
    holders = [(height, name) for height, names in enumerate(layers) for name in names
               if path.is_relative_to(name)]
    return max(holders, key=lambda holder: len(holder[1])) if holders else None


def resolve(name: str, source: Path) -> Path | None:
    """None for a header of the system."""
    for folder in (source.parent, *SEARCH_PATH):
        if (folder / name).is_file():
            return (folder / name).resolve().relative_to(Path.cwd())
    return None


def faults(source: Path) -> Iterator[str]:
    layers = MODULE_LAYERS if source.is_relative_to("kmod") else TOOL_LAYERS
    own = place(source, layers)
    if not own:
        yield "is in no layer; add its folder to scripts/check_includes.py"
        return
    for name in INCLUDE.findall(source.read_text()):
        header = resolve(name, source)
        if header:
            other = place(header, layers)
            if not other or (other != own and other[0] >= own[0]):
                yield f"includes {header}, which is not below {own[1]}"
        elif name.endswith("curses.h") and own[1] != "tools/nvltop":
            yield "includes ncurses, which is for nvltop alone"


def main() -> int:
    found = [f"{name}: {fault}" for name in sys.argv[1:] for fault in faults(Path(name))]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
