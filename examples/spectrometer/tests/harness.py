"""What the checks of formats and endings share. Each takes the program as its argument.

check.py compares the spectra of raw cf32 samples with NumPy's. Here, every other way to store the
same values must give the same spectra.
"""

import math
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.path.abspath(sys.argv[1])
CHANNELS = 64
PER_SPECTRUM = 4 * CHANNELS
SPECTRUM_BYTES = 4 * CHANNELS
OPTIONS = ["--backend", "host", "--channels", str(CHANNELS), "--average", "4"]
SPECTRA = Path("out.f32")
PICTURE = Path("out.pgm")


def tone(channel=5, samples=16 * PER_SPECTRUM):
    """I and Q in turn. The values are multiples of 1/128, which every type holds exactly."""
    angles = (2 * math.pi * channel * time / CHANNELS for time in range(samples))
    return [round(100 * part(angle)) / 128 for angle in angles for part in (math.cos, math.sin)]


def interleave(*signals):
    return [
        value
        for at in range(0, len(signals[0]), 2)
        for each in signals
        for value in each[at : at + 2]
    ]


def encode(values, kind="f32", order="little"):
    """The kind is f, i or u, and a number of bits."""
    bits = int(kind[1:])
    if kind[0] == "f":
        return struct.pack(
            f"{'<' if order == 'little' else '>'}{len(values)}{'f' if bits == 32 else 'd'}", *values
        )
    half = 1 << (bits - 1)
    zero = half if kind[0] == "u" else 0
    return b"".join(
        (int(value * half) + zero).to_bytes(bits // 8, order, signed=kind[0] == "i")
        for value in values
    )


def save(name, contents):
    Path(name).write_bytes(contents)
    return name


def command(source, *options, spectra=SPECTRA, picture=PICTURE):
    return [PROGRAM, source, spectra, picture, *OPTIONS, *options]


def run(source, *options, piped=b"", **results):
    return subprocess.run(
        command(source, *options, **results), input=piped, capture_output=True, check=False
    )


class Case(unittest.TestCase):
    """Each test runs in a folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, "/")
        os.chdir(folder.name)

    def spectra_of(self, source, *options, piped=b""):
        SPECTRA.unlink(missing_ok=True)
        done = run(source, *options, piped=piped)
        self.assertEqual((done.returncode, done.stdout), (0, b""), done.stderr)
        return SPECTRA.read_bytes()

    def expected(self, values):
        return self.spectra_of(save("expected.cf32", encode(values)))

    def assert_refused(self, cause, source, *options, piped=b""):
        """The program must name the cause, and leave earlier results as they are."""
        SPECTRA.write_bytes(b"old spectra")
        PICTURE.write_bytes(b"old picture")
        before = sorted(os.listdir())
        done = run(source, *options, piped=piped)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(cause, done.stderr.decode(errors="replace"))
        self.assertEqual(
            (SPECTRA.read_bytes(), PICTURE.read_bytes()), (b"old spectra", b"old picture")
        )
        self.assertEqual(sorted(os.listdir()), before)


def main():
    unittest.main(argv=sys.argv[:1])
