#!/usr/bin/env python3
"""check.py PROGRAM BACKEND: compares the spectrometer with NumPy, and finds known tones."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import numpy as np
except ImportError:
    # Debian's NumPy belongs to the system's Python, which need not be the first on the path.
    if sys.executable != "/usr/bin/python3" and os.path.exists("/usr/bin/python3"):
        os.execv("/usr/bin/python3", ["/usr/bin/python3", *sys.argv])
    print("SKIPPED: NumPy is missing; install python3-numpy")
    sys.exit(4)

PROGRAM, BACKEND = sys.argv[1:]


def command(source, *options):
    return [PROGRAM, source, "out.f32", "out.pgm", "--backend", BACKEND, *map(str, options)]


def run(source, *options, piped=None):
    done = subprocess.run(command(source, *options), input=piped, capture_output=True, check=False)
    if done.returncode == 4:
        print("SKIPPED:", done.stderr.decode())
        sys.exit(4)
    return done.returncode, done.stderr.decode()


def encode(samples, form):
    """Returns the file's bytes, and the samples that they stand for."""
    pairs = np.stack([samples.real, samples.imag], axis=1)
    scale, zero, kind = {"cu8": (127.5, 127.5, "u1"), "cs8": (128, 0, "i1"),
                         "cs16": (32768, 0, "<i2"), "cf32": (1, 0, "<f4")}[form]
    stored = (pairs if form == "cf32" else np.round(pairs * scale + zero)).astype(kind)
    values = (stored.astype(float) - zero) / scale
    return stored.tobytes(), values[:, 0] + 1j * values[:, 1]


def reference(samples, channels, taps, average):
    """One long windowed FFT for each frame, of which every taps-th bin is a channel."""
    length = channels * taps
    place = np.arange(length) + 0.5
    window = np.sinc((place - length / 2) / channels) * np.sin(np.pi * place / length) ** 2
    padded = np.concatenate([np.zeros(length - channels), samples])
    frames = np.lib.stride_tricks.sliding_window_view(padded, length)[::channels]
    power = np.abs(np.fft.fft(frames * window / window.sum())[:, ::taps]) ** 2
    rows = len(power) // average
    return np.fft.fftshift(power[: rows * average].reshape(rows, average, channels).mean(axis=1), axes=1)


def written(channels):
    return np.fromfile("out.f32", "<f4").reshape(-1, channels)


def picture():
    magic, size, _, pixels = Path("out.pgm").read_bytes().split(b"\n", 3)
    assert magic == b"P5"
    return np.frombuffer(pixels, "u1").reshape([int(n) for n in size.split()][::-1])


def check_spectra(form, channels, taps, average, piped):
    time = np.arange(600_011)
    noise = np.random.default_rng(1).normal(0, 0.01, (2, len(time)))
    tones = 0.5 * np.exp(2j * np.pi * 5 / channels * time) + 0.25 * np.exp(-2j * np.pi * 9 / channels * time)
    data, samples = encode(tones + noise[0] + 1j * noise[1], form)
    name = f"in.{form.upper()}"
    Path(name).write_bytes(data)
    options = ["--channels", channels, "--taps", taps, "--average", average]
    result = run("-", "--format", form, *options, piped=data) if piped else run(name, *options)
    assert result[0] == 0, result
    spectra = written(channels)
    np.testing.assert_allclose(spectra, reference(samples, channels, taps, average), rtol=2e-3, atol=1e-8)
    middle = channels // 2
    np.testing.assert_allclose(spectra[taps - 1 :].mean(axis=0)[[middle + 5, middle - 9]], [0.25, 0.0625], rtol=0.02)
    image = picture()
    assert min(len(spectra), 513) <= len(image) <= 1024
    assert (image[taps:].argmax(axis=1) == middle + 5).all()


def check_bad_input():
    whole = bytes(4 * 16384 * 3)
    status, message = run("-", "--format", "cs16", piped=whole + b"\0")
    assert status == 1 and "inside a sample" in message, message
    assert len(written(1024)) == len(picture()) == 3
    Path("in.cs16").write_bytes(whole[:400])
    for arguments, cause in [(["in.cs16"], "a spectrum needs"), (["none.cu8"], "cannot open"),
                             (["in.cs16", "--format", "mp3"], "no format"),
                             (["out.f32", "--format", "cf32"], "three files")]:
        status, message = run(*arguments)
        assert status == 1 and cause in message, message
        assert len(written(1024)) == 3


def check_interrupt():
    Path("out.f32").unlink()
    os.mkfifo("out.f32")
    with subprocess.Popen(command("-", "--format", "cu8"), stdin=subprocess.PIPE) as live:
        with open("out.f32", "rb") as spectra:
            live.stdin.write(bytes(2 << 18))
            live.stdin.flush()
            assert len(spectra.read(4 << 14)) == 4 << 14  # They arrive while the input is open.
            live.send_signal(signal.SIGINT)
            assert live.wait(timeout=60) == 0
    assert len(picture()) == 16


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    check_spectra("cu8", 1024, 4, 16, piped=True)
    check_spectra("cs8", 128, 2, 5, piped=False)
    check_spectra("cs16", 75, 8, 3, piped=False)
    check_spectra("cf32", 256, 1, 2000, piped=True)
    check_bad_input()
    check_interrupt()
