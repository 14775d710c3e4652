"""Turns a folder of Google Benchmark results into table.md and the plots, and prints the table.

A method that starts with `baseline` is what the others on as many cores are compared with; where a
work has several, the fastest for those arguments counts. Direct stores and loads are a baseline
only for memory that is mapped.
"""

from __future__ import annotations

import pathlib
import sys

import bench_headline
from bench_plots import plot
from bench_rows import SECONDS, Row, fastest, read

NOTES = ("held_over_peak", "cpu_us", "bytes_moved_in_loop", "growth", "allowed", "p99_us",
         "busy_cores", "resident_growth", "gpu_growth", "messages", "upload_GB_per_s",
         "swap_GB_per_s", "peak_bytes_a_block", "out_MiB", "host_MiB")


def baselines_of(row: Row, rows: list[Row]) -> list[Row]:
    peers = [other for other in rows if (other.program, other.work) == (row.program, row.work)
             and other.cores == row.cores and other.method.startswith("baseline")
             and (other.method != "baseline_mapped" or row.method.endswith("gdr"))]
    return [peer for peer in peers if peer.arguments == row.arguments] or peers[:1]


def show_time(seconds: float) -> str:
    unit = next((unit for unit in ("s", "ms", "us") if seconds >= SECONDS[unit]), "ns")
    return f"{seconds / SECONDS[unit]:.3g} {unit}"


def show_spread(row: Row) -> str:
    """Half the range of the repetitions, or of the deciles where a row repeats by itself."""
    width = max(row.times()) - min(row.times())
    if len(row.runs) == 1 and row.counter("p90_us"):
        width = (row.counter("p90_us") - row.counter("p10_us")) * 1e-6
    return f"{show_time(row.time)} ±{50 * width / row.time:.0f}%"


def notes_of(row: Row, baselines: list[Row]) -> str:
    notes = [f"{name} {row.counter(name):.3g}" for name in NOTES if row.counter(name) is not None]
    if row.counter("held_MiB") is not None:
        notes += [f"{each.method} holds {each.counter('held_MiB'):.0f} MiB"
                  for each in (row, *baselines)]
    notes += [f"{each.method} fetches {each.counter('in_MiB'):.0f} MiB"
              for each in (row, *baselines) if each.counter("in_MiB") is not None]
    if row.cores:
        notes.append(f"cores {row.cores}")
    if row.rate:
        notes.append(f"{row.rate:.1f} GB/s each way, CPU {show_time(row.cpu_time)}")
    return ", ".join(notes)


def table(rows: list[Row]) -> str:
    lines = ["| Program | Work | Method | Median | Baseline | Speed-up | Notes |", "|---" * 7 + "|"]
    for row in rows:
        if row.method.startswith("baseline"):
            continue
        baselines = baselines_of(row, rows)
        base = fastest(baselines)
        against = [show_spread(base), f"{base.time / row.time:.2f}"] if base else ["", ""]
        cells = [row.program, f"{row.work} {row.arguments}".strip(), row.method, show_spread(row),
                 *against, notes_of(row, baselines)]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines) + "\n"


def main(folder: pathlib.Path) -> int:
    rows, errors = read(folder)
    tables = "\n".join(filter(None, [table(rows), bench_headline.table(rows)]))
    (folder / "table.md").write_text(tables)
    print(tables)
    plot(rows, folder)
    for error in errors:
        print("FAILED:", error, file=sys.stderr)
    return 1 if errors or not rows else 0


if __name__ == "__main__":
    sys.exit(main(pathlib.Path(sys.argv[1])))
