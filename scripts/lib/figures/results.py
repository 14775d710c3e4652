"""Reads a folder of results.

NAME.json is Google Benchmark's output, where NAME is PROGRAM.CORES and a row is named
WORK/METHOD[/ARGUMENT...]. NAME.jsonl has a line for each row of a Python script: an object with
`work`, `method`, `cores`, and either `error` or `seconds` and perhaps `counters`. NAME.run tells on
which machine the program ran, and how it ended.
"""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from machine import Machine

SECONDS = {"s": 1, "ms": 1e-3, "µs": 1e-6, "us": 1e-6, "ns": 1e-9}
SETTING = re.compile(r"(iterations|repeats|min_time):.*|(real|manual|process)_time")
NOT_COUNTERS = re.compile(r".*_(index|time)|repetitions|threads|iterations|cores")


class Key(NamedTuple):
    program: str
    cores: int
    work: str
    method: str
    arguments: str = ""

    @property
    def name(self) -> str:
        return "/".join(filter(None, [self.work, self.method, self.arguments]))


@dataclass
class Row:
    key: Key
    times: list[float] = field(default_factory=list)
    counters: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @property
    def time(self) -> float:
        return statistics.median(self.times)

    @property
    def rate(self) -> float:
        """In GB/s, or 0 for a row that counts no bytes."""
        return (self.counter("bytes_each_way") or self.counter("bytes") / self.time) / 1e9

    def counter(self, name: str) -> float:
        return statistics.median(self.counters.get(name, [0]))


def fastest(rows: Iterable[Row | None]) -> Row | None:
    return min(filter(None, rows), key=lambda row: row.time, default=None)


def finished_runs(text: str) -> Iterator[dict[str, Any]]:
    """A program that was stopped leaves its list open, so the entries are read one by one."""
    rest = text.partition('"benchmarks": [')[2]
    while (rest := rest.lstrip(", \n")).startswith("{"):
        try:
            run, end = json.JSONDecoder().raw_decode(rest)
        except json.JSONDecodeError:
            return
        yield run
        rest = rest[end:]


class Results:
    """A row that failed in any repetition has no figures."""

    def __init__(self, folder: Path) -> None:
        self.machines: set[Machine] = set()
        self._rows: dict[Key, Row] = {}
        self._errors: dict[Key, str] = {}
        for path in sorted(folder.glob("*.json")):
            self._read_benchmarks(path)
        for path in sorted(folder.glob("*.jsonl")):
            self._read_lines(path)
        self.rows = [row for key, row in self._rows.items() if key not in self._errors]
        self.failures = [
            f"{key.program} on {key.cores} cores: {key.name}: {error}"
            for key, error in self._errors.items()
        ]
        for path in sorted(folder.glob("*.run")):
            record = json.loads(path.read_text())
            self.machines.add(Machine(**record["machine"]))
            if record["failure"]:
                self.failures.append(f"{path.stem}: {record['failure']}")

    def find(self, program: str, cores: int, name: str) -> Row | None:
        same = (row for row in self.rows if (row.key.program, row.key.cores) == (program, cores))
        return next((row for row in same if row.key.name == name), None)

    def peers(self, row: Row) -> list[Row]:
        """The rows of the same work, this one included."""
        wanted = row.key._replace(method="")
        return [each for each in self.rows if each.key._replace(method="") == wanted]

    def _add(self, key: Key, times: list[float], counters: dict[str, float]) -> None:
        row = self._rows.setdefault(key, Row(key))
        row.times += times
        for name, value in counters.items():
            row.counters[name].append(value)

    def _read_benchmarks(self, path: Path) -> None:
        program, _, count = path.stem.partition(".")
        for run in finished_runs(path.read_text()):
            if run["run_type"] != "iteration":
                continue
            parts = [part for part in run["run_name"].split("/") if not SETTING.fullmatch(part)]
            cores = int(count or run.get("cores", 0))
            key = Key(program, cores, parts[0], parts[1], "/".join(parts[2:]))
            if run.get("error_occurred"):
                self._errors[key] = run["error_message"]
                continue
            unit = SECONDS[run["time_unit"]]
            counters = {
                name: value
                for name, value in run.items()
                if isinstance(value, int | float) and not NOT_COUNTERS.fullmatch(name)
            }
            self._add(key, [run["real_time"] * unit], counters | {"cpu_s": run["cpu_time"] * unit})

    def _read_lines(self, path: Path) -> None:
        for line in map(json.loads, path.read_text().splitlines()):
            key = Key(path.name.partition(".")[0], line["cores"], line["work"], line["method"])
            if "error" in line:
                self._errors[key] = line["error"]
            else:
                self._add(key, line["seconds"], line.get("counters", {}))
