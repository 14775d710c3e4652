"""What the page compares. A run measures exactly the C++ rows that are named here."""

from dataclasses import dataclass, replace

from results import Results, Row, fastest

ALL = 0  # As a number of cores.


@dataclass(frozen=True)
class Source:
    """Rows of one program, of which the fastest counts."""

    program: str
    names: tuple[str, ...]
    cores: int = ALL

    def on(self, cores: int) -> "Source":
        return replace(self, cores=cores)

    def best(self, results: Results, all_cores: int) -> Row | None:
        cores = self.cores or all_cores
        return fastest(results.find(self.program, cores, name) for name in self.names)


@dataclass(frozen=True)
class Comparison:
    title: str
    seam: Source
    against: str
    baseline: Source
    operations: int = 1  # In a pass. The time of one is shown.
    counter: str = ""  # It is shown instead of the time, in `unit`, and less is better.
    unit: str = ""


@dataclass(frozen=True)
class Work:
    program: str
    name: str
    cores: int = ALL

    def by(self, *methods: str) -> Source:
        return Source(self.program, tuple(f"{self.name}/{each}" for each in methods), self.cores)

    def versus(self, title: str, against: str, *baselines: str, seam: str = "seam") -> Comparison:
        return Comparison(title, self.by(seam), against, self.by(*baselines))


def streaming(name: str) -> Work:
    return Work("cuda_streaming", name)


def scattered(name: str, cores: int = ALL) -> Work:
    return Work("cuda_scattered", name, cores)


def spilling(name: str, cores: int = ALL) -> Work:
    return Work("cuda_spilling", name, cores)


BY_HAND = ("baseline_by_hand", "baseline_by_hand_tuned")
ON_CUDA = "seam_cuda_device"

CORE_COUNTS = (1, 4, 8, ALL)
STREAMED = streaming("stream_pageable").by(ON_CUDA)
STREAMED_BY_HAND = streaming("stream_pageable").by("baseline_by_hand_tuned")
STREAMED_BY_LOOP = streaming("stream_pageable").by("baseline")
STREAMED_PINNED = streaming("stream_pinned").by("baseline")

BLOCK_BYTES = {"256 B": 256, "2 KiB": 2 << 10, "32 KiB": 32 << 10, "256 KiB": 256 << 10}


def blocks(way: str, size: str, memory: str, cores: int = ALL) -> Work:
    return scattered(f"blocks_{way}_{size.replace(' ', '')}_{memory}", cores)


def block_series(way: str, memory: str, cores: int) -> list[Comparison]:
    """A comparison for each size. CUDA's batch is far behind the kernel for the short blocks."""
    title = f"{way}, {memory}" + (f", {cores} cores" if cores else "")
    series = []
    for size, length in BLOCK_BYTES.items():
        pinned = ["baseline_kernel", *["baseline_batch"] * (length >= 32 << 10)]
        baselines = BY_HAND if memory == "pageable" else pinned
        series.append(blocks(way, size, memory, cores).versus(title, "", *baselines))
    return series


def ported_series(way: str, program: str, policy: str) -> list[Comparison]:
    series = []
    for size in BLOCK_BYTES:
        work = blocks(way, size, "pageable")
        ported = replace(work, program=program).by(f"seam_{policy}")
        series.append(Comparison(f"{way}, `{policy}`", ported, "", work.by("seam")))
    return series


WAYS, MEMORIES = ("up", "down"), ("pageable", "pinned")
BLOCK_SERIES = [
    *(block_series(w, memory, cores) for memory in MEMORIES for cores in (ALL, 4) for w in WAYS),
    *(ported_series(way, "opencl_scattered", "cl_buffer") for way in WAYS),
    *(ported_series(way, "hip_scattered", "hip_unified") for way in WAYS),
]
BATCHES = [blocks("up", size, "pinned").by("baseline_batch") for size in BLOCK_BYTES]

ALONE = scattered("matrix_product").by("baseline_alone")
BESIDE_SWAPS = {
    f"{size} KiB, {memory}": scattered("matrix_product").by(f"seam_{size}KiB_{memory}")
    for memory in MEMORIES
    for size in (2, 256)
}

DOUBLE_BUFFERED = spilling("spill_light").by("baseline_double_buffered")
BUDGETS_GIB = {
    **{size: spilling("spill_light").by(f"seam_{size}GiB") for size in (1, 2, 6)},
    4: spilling("spill_light").by("seam"),
    8: spilling("spill_nothing").by("seam"),
}


def whole_file(title: str, method: str) -> Comparison:
    return scattered("whole_file", 1).versus(title, "pinned copy", "baseline_link", seam=method)


def streamed_on(program: str, policy: str) -> Comparison:
    ported = Work(program, "stream_pageable").by(f"seam_{policy}")
    return Comparison(f"on `{policy}`", ported, "`cuda_device`", STREAMED)


def counted(comparison: Comparison, counter: str, unit: str) -> Comparison:
    return replace(comparison, counter=counter, unit=unit)


READERS = [f"baseline_pread_threads_{size}" for size in ("256KiB", "1MiB", "4MiB")]
DASK = Work("volume", "filter_to_zarr").versus("Zarr to Zarr", "Dask, CuPy", "baseline_dask")
DECODING = Work("volume", "filter").versus("filtering, unsaved", "decoding alone", "baseline")

TABLES = {
    "streaming": [
        Comparison("pageable arrays", STREAMED, "pinned, four streams", STREAMED_PINNED),
        streaming("stream_pinned").versus(
            "under `seam::pin`", "the same", "baseline", seam="seam_pin"
        ),
        streaming("small_tiles").versus(
            "pinned, 64 KiB tiles", "batched by hand", "baseline", "batched", seam=ON_CUDA
        ),
        streamed_on("opencl", "cl_buffer"),
        streamed_on("hip", "hip_unified"),
        streaming("upload").versus("`copy` up", "by hand", *BY_HAND, seam=ON_CUDA),
        streaming("download").versus("`copy` down", "by hand", *BY_HAND, seam=ON_CUDA),
    ],
    "shapes": [
        blocks("up", "2 KiB", "pageable").versus(
            "2 KiB blocks up, pageable", "CUDA's batch", "baseline_batch"
        ),
        blocks("up", "2 KiB", "pinned").versus(
            "the same, pinned", "CUDA's batch", "baseline_batch"
        ),
        replace(
            scattered("few_blocks_up_pageable").versus(
                "16 blocks, pageable", "a loop", "baseline_loop"
            ),
            operations=500,
        ),
        scattered("double_to_float").versus("`double` to `float`", "by hand", *BY_HAND),
        scattered("double_to_float", 4).versus("the same, 4 cores", "by hand", *BY_HAND),
        scattered("allocate_pinned").versus(
            "allocating `cuda_pinned`", "`cudaMallocHost`", "baseline_malloc_host"
        ),
    ],
    "files": [
        Work("cuda_files", "file_cached").versus("cached route", "threads by hand", *READERS),
        whole_file("the same, 1 core", "seam_cached"),
        whole_file("mapped route, 1 core", "seam_mapped"),
        whole_file("its first copy alone", "seam_mapped_first_copy"),
        whole_file("a later copy", "seam_mapped_later_copy"),
        scattered("file_ranges").versus("3,072 ranges", "one range", "baseline_dense"),
        Work("cuda_files", "file_write").versus(
            "to a new file", "four threads", "baseline_pwrite_4x1MiB"
        ),
    ],
    "spilling": [
        spilling("spill_nothing").versus("everything fits", "`pool`", "baseline_pool"),
        replace(
            spilling("million_loans").versus("a loan", "`pool`", "baseline_pool"),
            operations=1_000_000,
        ),
        spilling("spill_light").versus("reading", "double buffering", "baseline_double_buffered"),
        spilling("spill_file", 2).versus(
            "from a file, 2 cores", "double buffering", "baseline_double_buffered"
        ),
        Work("opencl_spilling", "spill_light").versus(
            "on `cl_buffer`", "double buffering", "baseline_double_buffered", seam="seam_cl_buffer"
        ),
        spilling("spill_heavy").versus("long kernels", "all resident", "baseline_resident"),
        spilling("spill_writes").versus("writing", "by hand", "baseline_whole", "baseline_pieces"),
        counted(
            spilling("spill_zipf").versus("Zipf access, fetched", "LRU", "baseline_lru"),
            "in_MiB",
            "MiB",
        ),
        spilling("spill_evict_all").versus(
            "`evict_all` and back", "pinned copies", "baseline_copies"
        ),
    ],
    "volumes": [
        DECODING,
        DASK,
        counted(replace(DASK, title="its peak memory"), "peak_MiB", "MiB"),
        Work("volume", "npy").versus("`.npy` in cubes", "in planes", "baseline_planes"),
    ],
    "small": [
        Work("cuda_gdr", "overwrite_4KiB").versus(
            "4 KiB update, `cuda_gdr`", "`cudaMemcpyAsync`", "baseline"
        ),
        Work("cuda_channel", "round_trip").versus(
            "64 B round trip, channel", "copies, launch", "baseline_copies/64", seam="cuda_gdr/64"
        ),
        Work("cuda_channel", "round_trip_cuda_gdr").versus(
            "the same", "polling by hand", "baseline_polling/64", seam="seam/64"
        ),
        Work("cuda_async", "pool_lend").versus(
            "pooled allocation, lent", "`cudaMallocAsync`", "baseline_malloc_async"
        ),
        Work("opencl", "guard_4KiB").versus("guard, OpenCL kernel", "raw calls", "baseline"),
        Work("cuda_async", "heat_96").versus("a step of `heat`, 96³", "raw CUDA", "baseline"),
        Work("cuda_async", "device_tiles").versus(
            "tiles of a GPU array", "raw CUDA", "baseline_one_stream", "baseline_four_streams"
        ),
        Work("compile", "compile_header").versus(
            "compiling `seam.hpp`", "`opencl.hpp`", "baseline"
        ),
    ],
}

# These are measured too, but only the plain table shows them.
FURTHER = [
    *(
        scattered(f"few_blocks_{way}_{memory}").by("seam", "baseline_loop")
        for way in WAYS
        for memory in MEMORIES
    ),
    *(scattered(f"indices_{count}").by("seam", BY_HAND[1]) for count in (131072, 1310720)),
    scattered("double_to_float").by("baseline_link"),
    scattered("whole_file").by("baseline_link", "seam_cached", "seam_mapped"),
    Work("cuda_files", "file_cached").by("baseline_read_memcpy_4MiB"),
]


def sources() -> list[Source]:
    comparisons = [each for table in (*TABLES.values(), *BLOCK_SERIES) for each in table]
    streamed = (STREAMED, STREAMED_BY_HAND, STREAMED_BY_LOOP)
    return [
        *(source for each in comparisons for source in (each.seam, each.baseline)),
        *(source.on(cores) for source in streamed for cores in CORE_COUNTS),
        *BATCHES,
        ALONE,
        *BESIDE_SWAPS.values(),
        *BUDGETS_GIB.values(),
        *FURTHER,
    ]
