"""Names the machine that the benchmarks run on."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Machine:
    card: str  # Empty where there is no NVIDIA GPU, as is `cuda`.
    cuda: str
    cpu: str
    cores: int

    def __str__(self) -> str:
        host = f"{self.cores} cores of {self.cpu}"
        return f"{self.card}, CUDA {self.cuda}, {host}" if self.card else host


def nvidia_smi(*arguments: str) -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    done = subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 else ""


def first_match(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1].strip() if match else ""


def this_machine() -> Machine:
    cpu = first_match(r"model name\s*:(.*)", Path("/proc/cpuinfo").read_text())
    return Machine(
        card=first_match(r"GPU 0: (.*?) \(UUID", nvidia_smi("-L")),
        cuda=first_match(r"CUDA Version\s*: *([\d.]+)", nvidia_smi()),
        cpu=re.sub(r"\((R|TM)\)", "", cpu) or platform.machine(),
        cores=len(os.sched_getaffinity(0)),
    )
