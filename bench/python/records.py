"""The results as lines of JSON, for scripts/bench."""

import json
from pathlib import Path

path: Path | None = None


def add(work: str, method: str, cores: int, **result: object) -> None:
    if path is not None:
        with path.open("a") as file:
            print(json.dumps({"work": work, "method": method, "cores": cores, **result}), file=file)
