"""Draws the page's plots."""

from collections.abc import Mapping
from pathlib import Path

import comparisons
from comparisons import Source
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from tables import PageTables

BLUE, ORANGE, DARK, GREY = "#2a6fb0", "#b8560f", "#444", "#999"


class Plot:
    """Rates or times against something, for those of the rows that ran."""

    def __init__(self, tables: PageTables, title: str, x_label: str, rates: bool = True) -> None:
        self.tables, self.rates = tables, rates
        self.figure = Figure(figsize=(7, 4.2), layout="tight")
        self.axes: Axes = self.figure.add_subplot()
        self.axes.set(title=title, xlabel=x_label, ylabel="GB/s" if rates else "ms a pass")
        self.axes.grid(alpha=0.3)
        self.has_curve = False

    def value(self, source: Source) -> float | None:
        row = self.tables.row(source)
        return None if row is None else row.rate if self.rates else row.time * 1e3

    def curve(self, label: str, colour: str, at: Mapping[int, Source], style: str = "-") -> None:
        points = [(x, y) for x, source in sorted(at.items()) if (y := self.value(source))]
        if points:
            xs, ys = zip(*points, strict=True)
            self.axes.plot(xs, ys, style + "o", color=colour, markersize=4, label=label)
            self.has_curve = True

    def level(self, label: str, source: Source) -> None:
        if y := self.value(source):
            self.axes.axhline(y, color=ORANGE, linestyle="--", label=label)

    def doubling_ticks(self, labels: Mapping[int, str]) -> None:
        self.axes.set_xscale("log", base=2)
        self.axes.set_xticks(list(labels), list(labels.values()))
        self.axes.minorticks_off()

    def save(self, path: Path) -> str:
        """Gives the Markdown that shows it, which is empty if it has no points."""
        if not self.has_curve:
            return ""
        self.axes.set_ylim(bottom=0)
        self.axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncol=2, frameon=False)
        self.figure.savefig(path, dpi=90)
        return f"![{self.axes.get_title()}]({path.name})"


def cores(tables: PageTables) -> Plot:
    plot, counts = Plot(tables, "Streaming, each way", "cores"), tables.core_counts()
    for label, colour, source in (
        ("seam", BLUE, comparisons.STREAMED),
        ("hand-written pipeline", DARK, comparisons.STREAMED_BY_HAND),
        ("cudaMemcpy loop", GREY, comparisons.STREAMED_BY_LOOP),
    ):
        plot.curve(label, colour, {count: source.on(count) for count in counts})
    plot.level("pinned memory, four streams", comparisons.STREAMED_PINNED)
    plot.doubling_ticks({count: str(count) for count in counts})
    return plot


def blocks(tables: PageTables) -> Plot:
    plot = Plot(tables, "Scattered uploads", "block size")
    sizes = comparisons.BLOCK_BYTES.values()
    for memory, style in (("pageable", "-"), ("pinned", "--")):
        series = dict(
            zip(sizes, comparisons.block_series("up", memory, comparisons.ALL), strict=True)
        )
        plot.curve(f"seam, {memory}", BLUE, {x: each.seam for x, each in series.items()}, style)
        baselines = {x: each.baseline for x, each in series.items()}
        plot.curve(f"best baseline, {memory}", DARK, baselines, style)
    batches = dict(zip(sizes, comparisons.BATCHES, strict=True))
    plot.curve("cudaMemcpyBatchAsync, pinned", GREY, batches, "--")
    plot.doubling_ticks({length: size for size, length in comparisons.BLOCK_BYTES.items()})
    return plot


def budget(tables: PageTables) -> Plot:
    plot = Plot(tables, "Reading 8 GiB", "budget in GiB", rates=False)
    plot.curve("spilling", BLUE, comparisons.BUDGETS_GIB)
    plot.level("hand-written double buffering", comparisons.DOUBLE_BUFFERED)
    return plot


def draw_all(tables: PageTables, folder: Path) -> dict[str, str]:
    return {
        f"{draw.__name__}_plot": draw(tables).save(folder / f"{draw.__name__}.png")
        for draw in (cores, blocks, budget)
    }
