#!/usr/bin/env python3
"""check_endings.py PROGRAM: what is reported, and what is kept, however a run ends."""

import fcntl
import math
import os
import signal
import subprocess
import termios
import time

from harness import (
    CHANNELS,
    PER_SPECTRUM,
    PICTURE,
    SPECTRA,
    SPECTRUM_BYTES,
    Case,
    command,
    encode,
    main,
    run,
    save,
    tone,
)

TONE = tone()
RAW = encode(TONE)


def picture_rows():
    magic, size, _, pixels = PICTURE.read_bytes().split(b"\n", 3)
    columns, rows = map(int, size.split())
    assert (magic, columns, len(pixels)) == (b"P5", CHANNELS, rows * columns)
    return rows


def start(*before):
    return subprocess.Popen(
        [*before, *command("-", "--format", "cf32")],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    )


def feed(live, data):
    """Returns once the program has read it all."""
    live.stdin.write(data)
    live.stdin.flush()
    while any(fcntl.ioctl(live.stdin, termios.FIONREAD, bytes(4))) and live.poll() is None:
        time.sleep(0.01)


class Endings(Case):
    def setUp(self):
        super().setUp()
        self.of_tone = self.expected(TONE)
        SPECTRA.unlink()
        PICTURE.unlink()
        save("in.cf32", RAW)

    def test_a_signal_keeps_all_that_was_read(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number), start("env", "--default-signal") as live:
                PICTURE.unlink(missing_ok=True)
                feed(live, RAW + b"\0")
                live.send_signal(number)
                self.assertEqual(live.wait(), 0)
                self.assertEqual((SPECTRA.read_bytes(), picture_rows()), (self.of_tone, 16))

    def test_a_signal_before_the_first_spectrum_leaves_the_old_results(self):
        SPECTRA.write_bytes(b"old spectra")
        with start() as live:
            feed(live, RAW[:1000])
            live.terminate()
            self.assertEqual(live.wait(), 1)
        self.assertEqual((SPECTRA.read_bytes(), PICTURE.exists()), (b"old spectra", False))

    def test_nohup_outlives_its_terminal(self):
        with start("nohup") as live:
            feed(live, RAW)
            live.send_signal(signal.SIGHUP)
            feed(live, RAW)
            feed(live, RAW)
        self.assertEqual((live.returncode, picture_rows()), (0, 48))

    def test_a_kill_leaves_the_old_picture_and_the_spectra_so_far(self):
        PICTURE.write_bytes(b"old picture")
        with start() as live:
            feed(live, RAW * 65)
            while SPECTRA.stat().st_size < len(self.of_tone) and live.poll() is None:
                time.sleep(0.01)
            live.kill()
        self.assertEqual(PICTURE.read_bytes(), b"old picture")
        self.assertTrue(SPECTRA.read_bytes().startswith(self.of_tone))

    def test_a_later_signal_ends_a_program_that_is_stuck(self):
        save("in.cf32", RAW * 128)
        with subprocess.Popen(command("in.cf32", spectra="-"), stdout=subprocess.PIPE) as stuck:
            os.read(stuck.stdout.fileno(), 1)
            while stuck.poll() is None:
                stuck.terminate()
                time.sleep(0.1)
        self.assertEqual(stuck.returncode, -signal.SIGTERM)

    def test_standard_output_has_only_results(self):
        for name in ("-", "/dev/stdout"):
            done = run("in.cf32", spectra=name)
            self.assertEqual((done.returncode, done.stdout), (0, self.of_tone))
            self.assertIn(b"backend  host", done.stderr)
            self.assertEqual(run("in.cf32", picture=name).stdout, PICTURE.read_bytes())
            with open(save("log.f32", b"earlier"), "ab+") as log:
                subprocess.run(command("in.cf32", spectra=name), stdout=log, check=True)
                log.seek(0)
                self.assertEqual(log.read(), b"earlier" + self.of_tone)
        self.assertIn(b"three files", run("in.cf32", spectra="-", picture="/dev/stdout").stderr)
        self.assertIn(b"three files", run("in.cf32", spectra="new", picture="./new").stderr)
        self.assertEqual(run("in.cf32", spectra=os.devnull, picture=os.devnull).returncode, 0)

    def test_a_closed_pipe_is_reported_and_keeps_the_picture(self):
        gone, pipe = os.pipe()
        os.close(gone)
        done = subprocess.run(
            command("in.cf32", spectra="-"), stdout=pipe, stderr=subprocess.PIPE, check=False
        )
        os.close(pipe)
        self.assertEqual((done.returncode, picture_rows()), (1, 16))
        self.assertIn(b"Broken pipe", done.stderr)

    def test_a_failed_write_leaves_the_old_results(self):
        SPECTRA.write_bytes(b"old spectra")
        limited = ["prlimit", f"--fsize={2 * SPECTRUM_BYTES}", *command("in.cf32")]
        done = subprocess.run(limited, capture_output=True, check=False)
        self.assertEqual(
            (done.returncode, SPECTRA.read_bytes(), PICTURE.exists()), (1, b"old spectra", False)
        )
        self.assertIn(b"out.f32: ", done.stderr)

    def test_spectra_that_are_not_finite(self):
        for bad in (math.nan, math.inf, 1e30):
            with self.subTest(bad):
                values = list(TONE)
                values[2 * 3 * PER_SPECTRUM + 9] = bad
                cause = f"from sample {3 * PER_SPECTRUM} on is not finite"
                self.assert_refused(cause, save("in.cf32", encode(values)))
                SPECTRA.unlink()
                PICTURE.unlink()
                self.assertEqual(run("in.cf32").returncode, 1)
                self.assertEqual(
                    (SPECTRA.read_bytes(), picture_rows()), (self.of_tone[: 3 * SPECTRUM_BYTES], 3)
                )
        self.assert_refused("not finite", "-", "--format", "cf32", piped=b"\xff" * len(RAW))


main()
