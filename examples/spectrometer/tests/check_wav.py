#!/usr/bin/env python3
"""check_wav.py PROGRAM: every kind of WAV gives its spectra; other containers are refused."""

import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile

from harness import PER_SPECTRUM, Case, encode, interleave, main, run, save, tone

TONE = tone()
KINDS = ["u8", "i16", "i24", "i32", "f32", "f64"]
GUID_TAIL = bytes.fromhex("f3acd3118cd100c04f8edb8a")


def chunk(name, body, size=None, order="<"):
    return (
        name
        + struct.pack(order + "I", len(body) if size is None else size)
        + body
        + bytes(len(body) % 2)
    )


def describe(kind, channels=2, extensible=False, order="<", tag=None):
    """The body of the fmt chunk."""
    bits = int(kind[1:])
    tag = tag or (3 if kind[0] == "f" else 1)
    frame = channels * bits // 8
    body = struct.pack(
        order + "HHIIHH", 0xFFFE if extensible else tag, channels, 48000, 48000 * frame, frame, bits
    )
    if extensible:
        body += struct.pack("<HHII", 22, bits, 0, tag) + bytes.fromhex("00001000800000aa00389b71")
    return body


def wav(values, kind, before=b"", after=b"", size=None, **description):
    data = chunk(b"data", encode(values, kind), size)
    return chunk(
        b"RIFF",
        b"WAVE" + chunk(b"fmt ", describe(kind, **description)) + before + data + after,
        size,
    )


def rifx(values, kind):
    fmt = chunk(b"fmt ", describe(kind, order=">"), order=">")
    return chunk(
        b"RIFX", b"WAVE" + fmt + chunk(b"data", encode(values, kind, "big"), order=">"), order=">"
    )


def rf64(values, kind, after=b"", size=None):
    data = encode(values, kind)
    rest = chunk(b"fmt ", describe(kind)) + chunk(b"data", data, 0xFFFFFFFF) + after
    sizes = (40 + len(rest), len(data), len(values) // 2) if size is None else (size, size, size)
    return chunk(
        b"RF64", b"WAVE" + chunk(b"ds64", struct.pack("<QQQI", *sizes, 0)) + rest, 0xFFFFFFFF
    )


def wave64(values, kind, junk=b"", size=None):
    def part(name, body, size=None):
        return name + GUID_TAIL + struct.pack("<Q", 24 + len(body) if size is None else size) + body

    rest = (
        b"wave"
        + GUID_TAIL
        + part(b"fmt ", describe(kind))
        + part(b"data", encode(values, kind), size)
    )
    rest += part(b"junk", junk) if junk else b""
    return (
        b"riff"
        + bytes.fromhex("2e91cf11a5d628db04c10000")
        + struct.pack("<Q", 24 + len(rest))
        + rest
    )


class Wav(Case):
    def assert_tone(self, files):
        """Each gives the tone's spectra from a file and from a pipe."""
        expected = self.expected(TONE)
        for name, contents in files.items():
            with self.subTest(name):
                self.assertEqual(self.spectra_of(save("IQ.WAV", contents)), expected)
                self.assertEqual(self.spectra_of("-", piped=contents), expected)

    def test_every_type_in_every_container(self):
        self.assert_tone(
            {
                f"{make.__name__} {kind}": make(TONE, kind)
                for make in (wav, rifx, rf64, wave64)
                for kind in KINDS
            }
        )
        self.assert_tone({f"extensible {kind}": wav(TONE, kind, extensible=True) for kind in KINDS})

    def test_other_chunks_are_not_samples(self):
        filler = b"\x55" * 200_000
        self.assert_tone(
            {
                "odd size before": wav(TONE, "f32", before=chunk(b"auxi", filler[:165])),
                "large before": wav(TONE, "f32", before=chunk(b"JUNK", filler)),
                "small after": wav(TONE, "f32", after=chunk(b"LIST", b"INFO")),
                "large after": wav(TONE, "i16", after=chunk(b"id3 ", filler)),
                "after in RF64": rf64(TONE, "i16", after=chunk(b"axml", filler)),
                "after in Wave64": wave64(TONE, "i16", junk=filler),
            }
        )

    def test_a_header_may_end_anywhere_in_a_read(self):
        self.assert_tone(
            {
                f"{n}": wav(TONE, "i16", before=chunk(b"JUNK", bytes(n)))
                for n in range(4036, 4060, 2)
            }
        )

    def test_an_unknown_length_lasts_to_the_end(self):
        self.assert_tone(
            {
                f"{size}": wav(TONE, "i24", size=size)
                for size in (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
            }
        )
        unfinished = bytearray(wav(TONE, "f32"))
        unfinished[4:8], unfinished[40:44] = struct.pack("<I", 36), bytes(4)
        self.assert_tone(
            {
                "unfinished": unfinished,
                "all zero": wav(TONE, "i16", size=0),
                "RF64": rf64(TONE, "i16", size=0),
                "Wave64": wave64(TONE, "i16", size=2**63 - 1),
            }
        )

    def test_more_samples_than_one_chunk_of_the_pipeline(self):
        long = TONE * 70
        self.assertEqual(self.spectra_of("-", piped=wav(long, "i24")), self.expected(long))

    def test_the_name_does_not_matter(self):
        self.assertEqual(self.spectra_of(save("capture", wav(TONE, "i16"))), self.expected(TONE))
        self.assertEqual(
            self.spectra_of(save("a.cf32", wav(TONE, "i16")), "--format", "WAV"),
            self.expected(TONE),
        )

    def test_two_signals(self):
        save("in.wav", wav(interleave(TONE, tone(-9)), "i16", channels=4))
        self.assert_refused("give --signal 1 to 2", "in.wav")
        self.assertEqual(self.spectra_of("in.wav", "--signal", "2"), self.expected(tone(-9)))

    def test_refusals(self):
        whole = wav(TONE, "i16")
        for cause, contents in [
            ("two channels, and it has 1", wav(TONE, "i16", channels=1)),
            ("two channels, and it has 3", wav(TONE * 3, "i16", channels=3)),
            ("compressed", wav(TONE, "u8", tag=7)),
            ("header cannot be read", whole[:30]),
            ("header cannot be read", chunk(b"RIFF", b"AVI " + bytes(9000))),
            ("before its first sample", whole[:44]),
            ("cut short, by 1000 bytes", whole[:-1000]),
            ("more samples follow", whole[:40] + struct.pack("<I", 4 * PER_SPECTRUM) + whole[44:]),
            ("no WAV header", whole[44:]),
        ]:
            with self.subTest(cause):
                self.assert_refused(cause, save("in.wav", contents))

    def test_no_damaged_header_crashes_or_hangs(self):
        for make in (wav, rf64, wave64):
            whole = make(TONE, "i16")
            for at in range(0, len(whole) - 2 * len(TONE), 4):
                for word in (bytes(4), b"\xff" * 4):
                    done = run("-", piped=whole[:at] + word + whole[at + 4 :])
                    self.assertIn(done.returncode, (0, 1), (make.__name__, at, done.stderr))

    def test_a_container_is_not_raw(self):
        raw = encode(TONE)
        zipped, tarred = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as archive:
            archive.writestr("in.cf32", raw)
        with tarfile.open(fileobj=tarred, mode="w") as archive:
            archive.addfile(tarfile.TarInfo("in.cf32"))
        for cause, contents in [
            ("--format wav", wav(TONE, "f32")),
            ("--format wav", rf64(TONE, "f32")),
            ("--format wav", wave64(TONE, "f32")),
            ("gzip", gzip.compress(raw)),
            ("bzip2", bz2.compress(raw)),
            ("xz", lzma.compress(raw)),
            ("ZIP", zipped.getvalue()),
            ("tar", tarred.getvalue()),
            ("NumPy", b"\x93NUMPY\1\0" + raw),
            ("HDF5", b"\x89HDF\r\n\x1a\n" + raw),
            ("FLAC", b"fLaC\0\0\0\x22" + raw),
            ("SPHERE", b"NIST_1A\n   1024\n" + raw),
            ("PGM", b"P5\n64 64\n255\n" + raw),
            ("text", b"0.5,0.25\n" * 4000),
        ]:
            with self.subTest(cause):
                self.assert_refused(cause, save("in.cf32", contents))
                self.assert_refused(cause, save("in.bin", contents), "--format", "cu8")
                self.assert_refused(cause, "-", "--format", "cs16", piped=contents)


main()
