"""report.py RESULTS [PAGE]: prints every row of a folder, and writes the page into the other."""

import re
import sys
from pathlib import Path
from string import Template

from machine import Machine
from results import Results
from tables import PageTables, plain_table

MOST_WORDS = 2000


def page_text(machine: Machine, parts: dict[str, str]) -> str:
    template = Template(Path(__file__).with_name("performance.md.in").read_text("utf-8"))
    return re.sub(r"\n{3,}", "\n\n", template.substitute(parts, machine=machine))


def write_page(results: Results, folder: Path) -> list[str]:
    """Gives what is wrong with it."""
    from plots import draw_all  # Only the page needs matplotlib.

    if len(results.machines) != 1 or not (machine := next(iter(results.machines))).card:
        found = "; ".join(sorted(map(str, results.machines))) or "no machine is recorded"
        return [f"no page was written: it takes the results of one machine with a GPU ({found})"]
    folder.mkdir(parents=True, exist_ok=True)
    tables = PageTables(results, machine.cores)
    page = page_text(machine, tables.all() | draw_all(tables, folder))
    (folder / "performance.md").write_text(page, "utf-8")
    words = len(page.split())
    print(f"Wrote {folder / 'performance.md'}: {words} words.", file=sys.stderr)
    return [f"the page has more than {MOST_WORDS} words"] if words > MOST_WORDS else []


def main(folder: Path, page: Path | None = None) -> int:
    results = Results(folder)
    print(plain_table(results), flush=True)
    failures = results.failures + ([] if results.rows else [f"there is no row in {folder}"])
    if page and results.rows:
        failures += write_page(results, page)
    for failure in failures:
        print("FAILED:", failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
