"""Writes rows as Markdown tables."""

from collections.abc import Iterable, Sequence

import comparisons
from comparisons import Comparison, Source
from results import SECONDS, Results, Row, fastest

MISSING = "not measured"
HEAD = ["Work", "seam", "Baseline", "Ratio"]


def markdown(head: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    first, *rest = ("| " + " | ".join(cells) + " |" for cells in (head, *lines))
    return "\n".join([first, "|---" * len(head) + "|", *rest])


def show_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def show_time(seconds: float) -> str:
    unit = next((unit for unit, length in SECONDS.items() if seconds >= length), "ns")
    return f"{show_number(seconds / SECONDS[unit])} {unit}"


def show_ratio(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio >= 10 else f"{ratio:.2f}"


def best_baseline(results: Results, row: Row) -> Row | None:
    """The Python package's baselines go by the names of the other libraries."""
    return fastest(
        peer
        for peer in results.peers(row)
        if peer.key.method.startswith("baseline")
        or (row.key.program == "python" and not peer.key.method.startswith("seam"))
    )


def plain_table(results: Results) -> str:
    """Every row, against the fastest baseline of its work, with half the range of its times."""
    lines = []
    for row in results.rows:
        base = best_baseline(results, row)
        spread = 50 * (max(row.times) - min(row.times)) / row.time
        notes = [
            f"{name} {row.counter(name):.4g}"
            for name in row.counters
            if not name.startswith("bytes") and row.counter(name)
        ]
        cells = [row.key.program, str(row.key.cores), row.key.name]
        cells += [f"{show_time(row.time)} ±{spread:.0f}%", f"{row.rate:.1f}" if row.rate else ""]
        lines.append([*cells, show_ratio(base.time / row.time) if base else "", ", ".join(notes)])
    return markdown(["Program", "Cores", "Row", "Median", "GB/s", "Ratio", "Notes"], lines)


class PageTables:
    """A table without any figure is one sentence that says so."""

    def __init__(self, results: Results, all_cores: int) -> None:
        self.results, self.all_cores = results, all_cores

    def row(self, source: Source) -> Row | None:
        return source.best(self.results, self.all_cores)

    def core_counts(self) -> list[int]:
        counts = {count or self.all_cores for count in comparisons.CORE_COUNTS}
        return sorted(count for count in counts if count <= self.all_cores)

    def all(self) -> dict[str, str]:
        tables = {
            name: (HEAD, [self._compared(each) for each in table])
            for name, table in comparisons.TABLES.items()
        }
        tables["cores"] = (["Cores", "seam", "By hand", "Ratio", "Loop", "Ratio"], self._cores())
        tables["blocks"] = (["Blocks", *comparisons.BLOCK_BYTES], self._blocks())
        tables["products"] = (["Swap", "Its GB/s", "Products", "Ratio"], self._products())
        tables["python"] = (HEAD, self._python())
        return {
            name: markdown(head, lines)
            if any(cell not in ("", MISSING) for line in lines for cell in line[1:])
            else "These rows were not measured in this run."
            for name, (head, lines) in tables.items()
        }

    def _compared(self, each: Comparison) -> list[str]:
        ours, theirs = self.row(each.seam), self.row(each.baseline)
        if not ours or not theirs:
            return [each.title, MISSING, "", ""]

        def cost(row: Row) -> float:
            return row.counter(each.counter) if each.counter else row.time / each.operations

        def show(row: Row) -> str:
            if each.counter:
                return f"{show_number(cost(row))} {each.unit}"
            return (
                f"{row.rate:.1f} GB/s"
                if row.rate and each.operations == 1
                else show_time(cost(row))
            )

        ratio = show_ratio(cost(theirs) / cost(ours))
        return [each.title, show(ours), f"{each.against}: {show(theirs)}", ratio]

    def _cores(self) -> list[list[str]]:
        lines = []
        for count in self.core_counts():
            ours = self.row(comparisons.STREAMED.on(count))
            line = [str(count), f"{ours.rate:.1f}" if ours else MISSING]
            for source in (comparisons.STREAMED_BY_HAND, comparisons.STREAMED_BY_LOOP):
                if ours and (theirs := self.row(source.on(count))):
                    line += [f"{theirs.rate:.1f}", show_ratio(theirs.time / ours.time)]
                else:
                    line += ["", ""]
            lines.append(line)
        return lines

    def _blocks(self) -> list[list[str]]:
        def cell(each: Comparison) -> str:
            ours, theirs = self.row(each.seam), self.row(each.baseline)
            if not ours or not theirs:
                return MISSING
            return f"{show_ratio(theirs.time / ours.time)} ({ours.rate:.1f}/{theirs.rate:.1f})"

        return [[series[0].title, *map(cell, series)] for series in comparisons.BLOCK_SERIES]

    def _products(self) -> list[list[str]]:
        if not (alone := self.row(comparisons.ALONE)):
            return []
        lines = [["none", "", show_time(alone.time), ""]]
        for title, source in comparisons.BESIDE_SWAPS.items():
            if row := self.row(source):
                swap = f"{row.counter('swap_GB_per_s'):.1f}"
                lines.append([title, swap, show_time(row.time), show_ratio(alone.time / row.time)])
            else:
                lines.append([title, MISSING, "", ""])
        return lines

    def _python(self) -> list[list[str]]:
        """The rows bring their own titles, and the names of the other libraries."""
        lines = []
        for row in self.results.rows:
            program, cores, work, method, _ = row.key
            base = best_baseline(self.results, row)
            if (program, method) == ("python", "seam") and base:
                limit = "" if cores == self.all_cores else f", {cores} core{'s' * (cores > 1)}"
                against = f"{base.key.method}: {show_time(base.time)}"
                ratio = show_ratio(base.time / row.time)
                lines.append([work + limit, show_time(row.time), against, ratio])
        return lines
