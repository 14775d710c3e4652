"""The headline comparisons: which rows, on how many cores, and with what aim.

bench_headline.py FILTER COUNT... prints a line `PROGRAM COUNT REGEX` for each run that they need
among those core counts, with only the rows that match FILTER.
"""

from __future__ import annotations

import collections
import dataclasses
import re
import sys

from bench_rows import Row, fastest

CUDA = "cuda_streaming"
SCATTERED = "cuda_scattered"
EVERY_COUNT = (1, 2, 4, 8, 16)


@dataclasses.dataclass(frozen=True)
class Comparison:
    title: str
    row: str
    baselines: tuple[str, ...]  # The fastest counts.
    cores: tuple[int, ...] = ()  # If empty, it is run on the most cores.
    aim: float | None = None  # The least speed over the baseline's.
    cpu_aim: float | None = None  # The most CPU time over the baseline's.
    program: str = CUDA
    baseline_program: str = CUDA


def by_hand(work: str) -> tuple[str, ...]:
    return f"{work}/baseline_by_hand", f"{work}/baseline_by_hand_tuned"


def scattered(title: str, row: str, methods: tuple[str, ...], cores: tuple[int, ...] = (),
              aim: float | None = None) -> Comparison:
    """A row of the scattered program, against other methods of the same work."""
    work = row.partition("/")[0]
    return Comparison(title, row, tuple(f"{work}/{method}" for method in methods), cores, aim,
                      program=SCATTERED, baseline_program=SCATTERED)


SEAM = "stream_pageable/seam_cuda_device"
LOOP = ("stream_pageable/baseline",)
BY_HAND = by_hand("stream_pageable")
PINNED = ("stream_pinned/baseline",)
HAND_WRITTEN = ("baseline_by_hand", "baseline_by_hand_tuned")
LINK = ("baseline_link",)
MEMORIES = ("pageable", "pinned")
BLOCKS = tuple((f"{size} blocks {way}", f"blocks_{way}_{size.replace(' ', '')}")
               for way in ("up", "down") for size in ("256 B", "2 KiB", "32 KiB", "256 KiB"))

COMPARISONS = (
    Comparison("pageable", SEAM, BY_HAND, (1, 2, 4, 8), 1, 1.3),
    Comparison("pageable", SEAM, BY_HAND, (16,), cpu_aim=1.3),
    Comparison("pageable, against untuned", SEAM, BY_HAND[:1], EVERY_COUNT),
    Comparison("pageable, against pinned", SEAM, PINNED, (16,), 0.95),
    Comparison("pageable, against the loop", SEAM, LOOP, EVERY_COUNT),
    *(Comparison(policy, f"stream_pageable/seam_{policy}", (SEAM,), (4, 16), 0.85, program=program)
      for program, policy in (("hip", "hip_unified"), ("opencl", "cl_buffer"), ("opencl", "cl_svm"),
                              (CUDA, "cuda_gdr"))),
    *(Comparison(f"seam::copy, {work}", f"{work}/seam_cuda_device",
                 (f"{work}/baseline_memcpy", *by_hand(work)), EVERY_COUNT, 1)
      for work in ("upload", "download")),
    Comparison("pinned, 64 KiB tiles", "small_tiles/seam_cuda_device", ("small_tiles/baseline",),
               aim=1.5),
    Comparison("the same, against batches", "small_tiles/seam_cuda_device", ("small_tiles/batched",)),
    Comparison("untouched output", "fresh_output/seam_cuda_device",
               tuple(f"fresh_output/baseline_{way}" for way in ("faults", "populate", "huge_pages")),
               aim=1 / 1.1),
    Comparison("4 pipelines", "four_pipelines/seam_cuda_device", by_hand("four_pipelines"), aim=1),
    Comparison("beside 8 busy threads", "beside_busy_threads/seam_cuda_device",
               by_hand("beside_busy_threads"), aim=1),
    Comparison("seam::pin", "stream_pinned/seam_pin", PINNED),
    *(Comparison(f"cuda_managed, against {way}", "managed_round/seam_cuda_managed",
                 (f"managed_round/baseline_{way}",)) for way in ("prefetch", "faults")),
    *(scattered(f"{title}, pageable", f"{work}_pageable/seam", HAND_WRITTEN, (4, 16), 1)
      for title, work in BLOCKS),
    *(scattered(f"{title}, pinned", f"{work}_pinned/seam", ("baseline_kernel", "baseline_batch"),
                (4, 16), 0.9) for title, work in BLOCKS),
    *(scattered(f"2 KiB blocks up, {memory}, against CUDA's batch", f"blocks_up_2KiB_{memory}/seam",
                ("baseline_batch",), aim=aim) for memory, aim in zip(MEMORIES, (15, 25))),
    *(Comparison(f"{title}, {policy}", f"{work}_pageable/seam_{policy}", (f"{work}_pageable/seam",),
                 aim=0.7, program=f"{api}_scattered", baseline_program=SCATTERED)
      for api, policy in (("opencl", "cl_buffer"), ("hip", "hip_unified")) for title, work in BLOCKS),
    *(scattered(f"16 blocks {way}, {memory}", f"few_blocks_{way}_{memory}/seam", ("baseline_loop",),
                aim=1) for way in ("up", "down") for memory in MEMORIES),
    Comparison("ten times the indices, where 0.10 is linear", "indices_1310720/seam",
               ("indices_131072/seam",), program=SCATTERED, baseline_program=SCATTERED),
    *(scattered(f"a matrix product beside a swap of {size} KiB blocks, {memory}",
                f"matrix_product/seam_{size}KiB_{memory}", ("baseline_alone",), aim=1 / 1.1)
      for memory in MEMORIES for size in (2, 256)),
    scattered("3,072 ranges of a file", "file_ranges/seam", ("baseline_dense",), aim=0.85),
    scattered("double to float", "double_to_float/seam", HAND_WRITTEN, (4, 16), 0.8),
    scattered("double to float, against the link", "double_to_float/seam", LINK, (16,), 1),
    scattered("a cached file, mapped", "whole_file/seam_mapped", LINK, (1,), 0.7),
    scattered("the same, without opening and closing", "whole_file/seam_mapped_first_copy", LINK,
              (1,)),
    scattered("a cached file, read", "whole_file/seam_cached", LINK, (1,)),
    scattered("allocating pinned memory", "allocate_pinned/seam", ("baseline_malloc_host",), aim=6),
    *(Comparison(f"spilling, {work}", f"spill_{work}/seam",
                 tuple(f"spill_{work}/baseline_{way}" for way in ways), cores, aim,
                 program="cuda_spilling", baseline_program="cuda_spilling")
      for work, ways, cores, aim in (
          ("nothing", ("pool",), (), 1 / 1.02), ("light", ("double_buffered",), (), 1.6),
          ("heavy", ("resident",), (), 1 / 1.1), ("file", ("double_buffered",), (2,), 1.3),
          ("writes", ("whole", "pieces"), (), 1.3), ("evict_all", ("copies",), (), 1 / 1.15))),
)


def plan(wanted: str, counts: list[int]) -> list[str]:
    names = collections.defaultdict(set)
    for each in COMPARISONS:
        for count in set(each.cores or [max(counts)]).intersection(counts):
            baselines = ((each.baseline_program, base) for base in each.baselines)
            for program, name in (each.program, each.row), *baselines:
                if re.search(wanted, name + "/"):
                    names[program, count].add(name)
    return [f"{program} {count} ^({'|'.join(sorted(rows))})/"
            for (program, count), rows in sorted(names.items())]


def best_of(rows: list[Row], names: tuple[str, ...], cores: int, program: str = CUDA) -> Row | None:
    return fastest(row for row in rows
                   if (row.program, row.cores) == (program, cores) and row.name in names)


def show_rate(row: Row) -> str:
    return f"{row.rate:.1f}" if row.rate else ""


def show_ratio(ratio: float, missed: bool) -> str:
    return f"**{ratio:.2f}**" if missed else f"{ratio:.2f}"


def cells_of(each: Comparison, row: Row, base: Row | None) -> list[str]:
    aim, cpu_aim = (f"{value:.2f}" if value else "" for value in (each.aim, each.cpu_aim))
    own = [each.title, str(row.cores), show_rate(row)]
    if base is None:
        return [*own, "not measured", "", "", aim, "", cpu_aim]
    ratio, cpu = base.time / row.time, row.cpu_time / base.cpu_time
    return [*own, base.method if base.work == row.work else base.name, show_rate(base),
            show_ratio(ratio, ratio < (each.aim or 0)), aim,
            show_ratio(cpu, cpu > (each.cpu_aim or cpu)), cpu_aim]


def table(rows: list[Row]) -> str:
    """Empty if none of its rows ran. A missed aim is in bold."""
    lines = []
    for each in COMPARISONS:
        own = [row for row in rows if (row.program, row.name) == (each.program, each.row)]
        for row in own:
            if row.cores in (each.cores or [own[-1].cores]):
                base = best_of(rows, each.baselines, row.cores, each.baseline_program)
                cells = cells_of(each, row, base)
                lines.append("| " + " | ".join(cells) + " |\n")
    head = "| Work | Cores | GB/s | Baseline | Its GB/s | Ratio | At least | CPU ratio | At most |\n"
    return head + "|---" * 9 + "|\n" + "".join(lines) if lines else ""


if __name__ == "__main__":
    for line in plan(sys.argv[1], [int(count) for count in sys.argv[2:]]):
        print(line)
