# SPDX-License-Identifier: GPL-2.0
"""Our NVML declarations against NVIDIA's nvml.h, by the rules at the top of abi.h."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import CACHE, ROOT

ABI = (ROOT / "tools/lib/source/nvml/abi.h").read_text()
GPM_SLOTS = re.compile(r"(?<=#define NVML_GPM_METRIC_SLOTS )(\d+)")


@pytest.fixture(scope="module")
def header():
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = [*CACHE.glob("nvml-header/targets/*/include/nvml.h"), toolkit / "include/nvml.h",
             Path("/usr/include/nvml.h")]
    for path in found:
        if path.exists() and "NVML_FI_DEV_NVLINK_PLR_XMIT_BLOCKS" in path.read_text():
            return path
    pytest.skip("needs the nvml.h of CUDA 13.2 or later: run 'make nvml-header'")


def camel(name):
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)


def constant_checks(abi, header_text):
    for name, twin in re.findall(r"^\t(NV_\w+) = \w+,(?: /\* (\w+) \*/)?$", abi, re.M):
        yield f"{name} == {twin or 'NVML' + name[2:]}"
    for name in re.findall(r"^\t(NV_\w+) = \w+, /\* after CUDA [\d.]+ \*/$", abi, re.M):
        if "NVML" + name[2:] in header_text:
            yield f"{name} == NVML{name[2:]}"
    yield f"{GPM_SLOTS.search(abi)[1]} >= NVML_GPM_METRIC_MAX"


def twins(abi):
    return {ours: theirs for theirs, ours in
            re.findall(r"^/\* ((?:struct )?nvml\w+) \*/\n((?:struct|union) \w+)", abi, re.M)}


def layout_checks(abi):
    for ours, body in re.findall(r"^((?:struct|union) \w+) \{\n(.*?)^\};", abi, re.M | re.S):
        theirs = twins(abi)[ours]
        yield f"sizeof({ours}) == sizeof({theirs})"
        for line in body.splitlines():
            member = re.search(r"(\w+)(\[\w+\])?;$", line)[1]
            mine, twin = f"(({ours} *)0)->{member}", f"(({theirs} *)0)->{camel(member)}"
            yield f"offsetof({ours}, {member}) == offsetof({theirs}, {camel(member)})"
            yield f"sizeof({mine}) == sizeof({twin})"
            if "*" not in line and "nvml_" not in line.replace(member, ""):
                yield f"__builtin_types_compatible_p(typeof({mine}), typeof({twin}))"


def prototype_checks(abi):
    types = twins(abi)
    listed = abi.split("#define NVML_FUNCTIONS(X)")[1].replace("\\\n", " ")
    for symbol, parameters in re.findall(r"X\(\w+, (\w+),([^)]*)\)", listed):
        theirs = re.sub(r"struct \w+", lambda found: types[found[0]], " ".join(parameters.split()))
        yield f"__builtin_types_compatible_p(typeof({symbol}), unsigned int ({theirs}))"


def failed_checks(abi, header, folder):
    checks = [*constant_checks(abi, header.read_text()), *layout_checks(abi),
              *prototype_checks(abi)]
    # We may have room for more metrics than this header knows. The rest of the layout must match.
    abi = GPM_SLOTS.sub("NVML_GPM_METRIC_MAX", abi)
    source = folder / "abi.c"
    source.write_text(f'#include <stddef.h>\n#include "{header}"\n{abi}\n' + "".join(
        f'_Static_assert({check}, "{check}");\n' for check in checks))
    compiler = subprocess.run(["cc", "-w", "-fsyntax-only", source], capture_output=True, text=True)
    errors = [line for line in compiler.stderr.splitlines() if "error" in line and ": " in line]
    assert bool(errors) == bool(compiler.returncode), compiler.stderr
    return errors


def test_declarations_match_nvidias_header(header, tmp_path):
    every_name = ABI.replace("NV_", "NVML_")
    assert len(list(constant_checks(ABI, every_name))) == len(re.findall(r"^\tNV_", ABI, re.M)) + 1
    assert len(list(prototype_checks(ABI))) == len(re.findall(r"^\tX\(", ABI, re.M))
    assert failed_checks(ABI, header, tmp_path) == []


@pytest.mark.parametrize("right, wrong", [
    ("METRIC_SLOTS 477", "METRIC_SLOTS 210"),
    ("GET_STATE = 165", "GET_STATE = 166"),
    ("unsigned char slot_number;\n\tunsigned char tray_index;",
     "unsigned char tray_index;\n\tunsigned char slot_number;"),
    ("\tint temperature;", "\tunsigned int temperature;"),
    ("unsigned int, unsigned long long *)", "unsigned int, unsigned int *)"),
])
def test_a_wrong_declaration_is_caught(header, tmp_path, right, wrong):
    assert right in ABI
    assert failed_checks(ABI.replace(right, wrong), header, tmp_path)
