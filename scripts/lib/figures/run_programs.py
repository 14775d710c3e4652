"""Runs the benchmarks into a folder of results. scripts/bench describes the options."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import comparisons
from machine import Machine, this_machine

BENCH = Path(__file__).resolve().parents[3] / "bench"
# The page's programs, in the order of the run.
CPP = [
    "cuda_scattered",
    "cuda_spilling",
    "opencl_scattered",
    "hip_scattered",
    "opencl_spilling",
    "cuda_streaming",
    "cuda_gdr",
    "cuda_channel",
    "cuda_async",
    "opencl",
    "hip",
    "cuda_files",
]
SCRIPTS = ["volume", "python", "compile"]
SCRIPT_NEEDS = {"volume": ["zarr", "zarrs", "dask", "cupy"], "python": ["seam", "torch"]}


@dataclass(frozen=True)
class Job:
    program: str
    cores: int
    rows: str  # A regular expression. A script has none.


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def page_jobs(program: str, all_cores: int) -> list[Job]:
    names: dict[int, set[str]] = {}
    for source in comparisons.sources():
        if source.program == program and source.cores <= all_cores:
            names.setdefault(source.cores or all_cores, set()).update(source.names)
    return [
        Job(program, cores, f"^({'|'.join(sorted(names[cores]))})/")
        for cores in sorted(names, reverse=True)
    ]


def plan(options: argparse.Namespace, all_cores: int) -> list[Job]:
    built = sorted(path.name.removeprefix("bench_") for path in options.bin.glob("bench_*"))
    chosen = options.programs.replace("cpp", ",".join(CPP)).split(",") if options.programs else []
    if unknown := [each for each in chosen if each not in [*CPP, *SCRIPTS, *built]]:
        known = ", ".join(dict.fromkeys(["cpp", *CPP, *SCRIPTS, *built]))
        sys.exit(f"bench: there is no program {unknown[0]}; choose from {known}")
    counts = [int(count) for count in options.cores.split(",") if count] or [all_cores]
    if max(counts) > all_cores:
        sys.exit(f"bench: --cores asks for {max(counts)}, but only {all_cores} are allowed here")
    jobs = []
    for program in chosen or (built if options.filter else [*CPP, *SCRIPTS]):
        if program in SCRIPTS:
            jobs += [Job(program, cores, "") for cores in counts]
        elif options.filter or program not in CPP:
            jobs += [Job(program, cores, options.filter or ".") for cores in counts]
        else:
            planned = page_jobs(program, all_cores)
            jobs += [job for job in planned if not options.cores or job.cores in counts]
    return jobs


def missing_for(program: str, programs: Path) -> list[str]:
    if program not in SCRIPTS:
        files = [programs / f"bench_{program}"]
    else:
        files = [programs / "volume_rates", programs / "volume_filter"] * (program == "volume")
    modules = [name for name in SCRIPT_NEEDS.get(program, []) if not importlib.util.find_spec(name)]
    return [str(path) for path in files if not path.exists()] + modules


def command_of(job: Job, options: argparse.Namespace, stem: str) -> list[str]:
    if job.program == "compile":
        return [sys.executable, f"{BENCH}/compile/measure.py"]
    if job.program == "volume":
        script = f"{BENCH}/volume/measure.py"
        return [sys.executable, script, str(options.bin), "--json", f"{stem}.jsonl"]
    if job.program == "python":
        return [sys.executable, f"{BENCH}/python/run.py", "--json", f"{stem}.jsonl"]
    return [
        f"{options.bin}/bench_{job.program}",
        f"--benchmark_filter={job.rows}",
        f"--benchmark_repetitions={options.repetitions}",
        f"--benchmark_out={stem}.json",
        "--benchmark_min_time=0.05",
    ]


def run(job: Job, options: argparse.Namespace, machine: Machine) -> None:
    """Replaces the job's earlier results. Its record says "failed" until it has ended."""
    name = f"{job.program}.{job.cores}"
    stem = str(options.out / name)
    for earlier in options.out.glob(f"{name}.*"):
        earlier.unlink()

    def record(failure: str) -> None:
        Path(f"{stem}.run").write_text(json.dumps({"machine": asdict(machine), "failure": failure}))

    record("the run was interrupted")
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[: job.cores]))
    limit = options.limit
    command = ["timeout", "-k", "3", str(limit), "taskset", "--cpu-list", cpus]
    # The compiler's times are the only results that come on standard output.
    with open(f"{stem}.json" if job.program == "compile" else f"{stem}.log", "wb") as output:
        command += command_of(job, options, stem)
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, check=False)
    endings = {0: "", 124: f"it was stopped after {limit} s; --limit gives it longer"}
    record(endings.get(done.returncode, f"it ended with status {done.returncode}"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    for name in ("--bin", "--out"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    for name in ("--programs", "--filter", "--cores"):
        parser.add_argument(name)
    for name in ("--repetitions", "--limit"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()
    machine, start = this_machine(), time.monotonic()
    jobs = plan(options, machine.cores)
    options.out.mkdir(parents=True, exist_ok=True)
    if not (options.programs or options.filter or options.cores):
        for suffix in ("json", "jsonl", "run", "log"):
            for earlier in options.out.glob(f"*.[0-9]*.{suffix}"):
                earlier.unlink()
    say(str(machine))
    for job in jobs:
        if missing := missing_for(job.program, options.bin):
            say(f"Skipped: {job.program}, for lack of {' and '.join(missing)}.")
            continue
        say(f"== {job.program}, cores: {job.cores}, at {time.monotonic() - start:.0f} s")
        run(job, options, machine)
    say(f"== the end, at {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
