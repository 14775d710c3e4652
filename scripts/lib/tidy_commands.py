"""tidy_commands.py DATABASE: prints the compilation database that clang-tidy is run over.

Many sources are compiled into several programs. A command is left out if others already cover all
its sources, because parsing the standard library and seam again is most of its cost.
"""

import json
import re
import sys
from pathlib import Path

# A precompiled header may be g++'s, or not built yet.
PRECOMPILED = re.compile(
    r' (-Xclang )?-include(-pch)? (-Xclang )?("[^"]*|[^ ]*)cmake_pch\.hxx[^ ]*'
)
ONLY_FOR_GCC = re.compile(r" --param=\S+")


def sources_of(entry: dict[str, str]) -> list[Path]:
    path = Path(entry["file"])
    if path.parent.name != "Unity":
        return [path]
    return [Path(name) for name in re.findall(r'^#include "(.*)"$', path.read_text(), re.MULTILINE)]


def variants_of(entry: dict[str, str]) -> set[tuple[Path, str]]:
    """Each source, with those of the command's macros that it mentions."""
    macros = sorted(re.findall(r" -D(\w+)", entry["command"]))
    texts = {path: path.read_text() for path in sources_of(entry)}
    return {(path, " ".join(m for m in macros if m in text)) for path, text in texts.items()}


def needed(entries: list[dict[str, str]]) -> list[dict[str, str]]:
    covered: set[tuple[Path, str]] = set()
    kept = []
    for entry in sorted(entries, key=lambda each: -len(sources_of(each))):
        if not (variants := variants_of(entry)) <= covered:
            covered |= variants
            command = ONLY_FOR_GCC.sub("", PRECOMPILED.sub("", entry["command"]))
            kept.append({**entry, "command": command})
    return kept


if __name__ == "__main__":
    json.dump(needed(json.loads(Path(sys.argv[1]).read_text())), sys.stdout, indent=1)
