#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Print nvlfabric_names.h: the words and the counter table that the YNL spec defines."""

import json
import sys
from typing import Any

import yaml

COUNTER_CLASSES = ("Traffic", "Error", "Signal")

PREAMBLE = """\
/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause) */
/* Do not edit: "make uapi" generates this file from uapi/nvlfabric.yaml. */

#ifndef NVLFABRIC_NAMES_H
#define NVLFABRIC_NAMES_H

/* The word for each value of an enum, as an initialiser list. */"""


def identifier(name: str) -> str:
    return name.replace("-", "_")


def macro(head: str, lines: list[str]) -> str:
    return " \\\n\t".join([f"#define {head}", *lines])


def enum_names(enum: dict[str, Any]) -> str:
    words = ", ".join(json.dumps(entry["name"]) for entry in enum["entries"])
    return macro(f"NVLFABRIC_{identifier(enum['name']).upper()}_NAMES", [words])


def counter_row(counter: dict[str, Any]) -> str:
    name = identifier(counter["name"])
    kind, _, sentence = counter.get("doc", "").partition(". ")
    if kind not in COUNTER_CLASSES or counter["type"] != "u64":
        sys.exit(f"counter {counter['name']} must be a u64 whose doc starts with one of: "
                 + " ".join(f"{word}." for word in COUNTER_CLASSES))
    return (f"X(NVLFABRIC_A_COUNTER_{name.upper()}, {name}, {kind.upper()}, \\\n"
            f"\t  {json.dumps(sentence)})")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: gen_names.py SPEC")
    with open(sys.argv[1], encoding="utf-8") as file:
        spec = yaml.safe_load(file)
    counters = next(s for s in spec["attribute-sets"] if s["name"] == "counter")["attributes"]

    print(PREAMBLE)
    for definition in spec["definitions"]:
        if definition["type"] == "enum":
            print(enum_names(definition))
    print("\n/* X(attribute, name, TRAFFIC | ERROR | SIGNAL, description) for each counter. */")
    print(macro("NVLFABRIC_COUNTERS(X)", [counter_row(c) for c in counters if c["type"] != "pad"]))
    print("\n#endif /* NVLFABRIC_NAMES_H */")


if __name__ == "__main__":
    main()
