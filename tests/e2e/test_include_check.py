# SPDX-License-Identifier: GPL-2.0
"""The lint that keeps includes pointing one way must be able to fail."""
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_includes.py"


@pytest.mark.parametrize("source, header, include, fault", [
    ("tools/lib/format/a.c", "tools/lib/model/b.h", '"model/b.h"', None),
    ("tools/lib/model/a.c", "tools/lib/format/b.h", '"format/b.h"', "not below tools/lib/model"),
    ("tools/nvld/a.c", "tools/nvltop/b.h", '"../nvltop/b.h"', "not below tools/nvld"),
    ("tools/nvld/a.c", "tests/b.h", '"tests/b.h"', "not below tools/nvld"),
    ("kmod/sysfs/a.c", "kmod/core/b.h", '"core/b.h"', None),
    ("kmod/core/a.c", "kmod/sysfs/b.h", "<sysfs/b.h>", "not below kmod/core"),
    ("tools/nvlctl/a.c", "tools/nvlctl/b.h", "<ncurses.h>", "for nvltop alone"),
    ("tools/lib/new/a.c", "tools/lib/new/b.h", '"b.h"', "in no layer"),
])
def test_direction(tmp_path, source, header, include, fault):
    for name, text in ((source, f"#include {include}\n"), (header, "")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = subprocess.run([sys.executable, SCRIPT, source], cwd=tmp_path, capture_output=True,
                            text=True)
    assert result.returncode == (1 if fault else 0)
    assert fault in result.stderr if fault else not result.stderr
