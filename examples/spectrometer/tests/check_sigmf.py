#!/usr/bin/env python3
"""check_sigmf.py PROGRAM: a SigMF recording gives its samples' spectra, or a clear refusal."""

import json
import os
from pathlib import Path

from harness import Case, encode, interleave, main, run, save, tone

TONE = tone()
RAW = encode(TONE)


def metadata(datatype="cf32_le", captures=({"sample_start": 0},), **more):
    def core(fields):
        return {f"core:{key}": value for key, value in fields.items()}

    described = core({"datatype": datatype, "version": "1.2.0", "author": "Zoë", **more})
    return json.dumps(
        {"global": described, "captures": [core(each) for each in captures], "annotations": []},
        indent=2,
        ensure_ascii=False,
    )


def record(data=RAW, **fields):
    save("in.sigmf-data", data)
    return save("in.sigmf-meta", metadata(**fields).encode())


class SigMF(Case):
    def setUp(self):
        super().setUp()
        self.of_tone = self.expected(TONE)

    def assert_tone(self, *arguments):
        self.assertEqual(self.spectra_of(*arguments), self.of_tone)

    def test_every_datatype(self):
        for kind in ("i8", "i16", "u16", "i32", "u32", "f32", "f64"):
            for suffix, order in (("_le", "little"), ("_be", "big")):
                with self.subTest(kind + suffix):
                    data = encode(TONE, kind, order)
                    self.assert_tone(record(data, datatype=f"c{kind}{suffix}"))
                    self.assert_tone(save("raw.bin", data), "--format", f"c{kind}{suffix}")
        self.assert_tone(record(encode(TONE, "i8"), datatype="ci8"))
        data = encode(TONE, "u8")
        self.assertEqual(
            self.spectra_of(record(data, datatype="cu8")), self.spectra_of(save("raw.cu8", data))
        )

    def test_any_of_its_names(self):
        record()
        for name in ("in.sigmf-meta", "in.sigmf-data", "in"):
            self.assert_tone(name)
        self.assert_tone("in.sigmf-data", "--format", "cf32")
        os.mkdir("day.1")
        os.rename("in.sigmf-meta", "day.1/IN.2.SIGMF-META")
        os.rename("in.sigmf-data", "day.1/IN.2.SIGMF-DATA")
        self.assert_tone("day.1/IN.2.SIGMF-META")
        self.assert_tone("day.1/IN.2.SIGMF-DATA")

    def test_metadata_of_another_file_is_ignored(self):
        record(datatype="ci16_be")
        self.assert_tone(save("in.cf32", RAW))

    def test_saved_on_windows(self):
        record()
        self.assert_tone(
            save(
                "in.sigmf-meta",
                metadata(num_channels=1.0).replace("\n", "\r\n").encode("utf-8-sig"),
            )
        )

    def test_headers_and_trailer(self):
        save("in.dat", b"\xff" * 5 + RAW[:4000] + b"\xff" * 70_001 + RAW[4000:] + b"\xff" * 9999)
        for offset, first in ((0, 0), (7000, 7000), (7000, 0)):
            captures = [
                {"sample_start": first, "header_bytes": 5},
                {"sample_start": first + 100},
                {"sample_start": first + 500, "header_bytes": 70_001},
            ]
            save(
                "in.sigmf-meta",
                metadata(
                    dataset="in.dat", captures=captures, trailing_bytes=9999, offset=offset
                ).encode(),
            )
            self.assert_tone("in.sigmf-meta")
            self.assert_tone("in.dat")

    def test_several_signals(self):
        name = record(
            encode(interleave(tone(1), TONE, tone(2)), "i16"), datatype="ci16_le", num_channels=3
        )
        self.assert_refused("give --signal 1 to 3", name)
        self.assert_refused("give --signal 1 to 3", name, "--signal", "4")
        self.assert_tone(name, "--signal", "2")

    def test_extensions(self):
        self.assert_tone(
            record(
                extensions=[
                    {"name": "mine", "optional": True},
                    {"name": "antenna", "optional": False},
                ]
            )
        )
        self.assert_refused(
            "extension 'mine'", record(extensions=[{"name": "mine", "optional": False}])
        )

    def test_bad_fields(self):
        for cause, fields in [
            ("are real", {"datatype": "rf32_le"}),
            ("_le or _be", {"datatype": "ci16"}),
            ("core:datatype is missing", {"datatype": ""}),
            ("core:datatype must be of type string", {"datatype": 4}),
            ("core:num_channels must", {"num_channels": 0}),
            ("core:num_channels must", {"num_channels": "2"}),
            ("core:trailing_bytes must", {"trailing_bytes": -1}),
            ("cut short", {"trailing_bytes": 10**9}),
            ("cut short", {"captures": [{"sample_start": 10**6, "header_bytes": 8}]}),
            (
                "out of order",
                {"captures": [{"sample_start": n, "header_bytes": 8} for n in (0, 9, 3)]},
            ),
            ("inside a sample", {"data": RAW + bytes(3)}),
            ("put them in gone.dat", {"dataset": "gone.dat"}),
            ("gzip", {"data": b"\x1f\x8b\x08\0" + RAW}),
        ]:
            with self.subTest(cause):
                self.assert_refused(cause, record(**fields))

    def test_bad_files(self):
        self.assert_refused("says that it is cf32_le", record(), "--format", "cs16")
        self.assert_refused("says that it is cf32_le", "in.sigmf-data", "--format", "cs16")
        self.assert_refused(
            "it is text", "-", "--format", "cu8", piped=metadata(author="me").encode()
        )
        for name in ("in.sigmf", "in.SIGMF.gz"):
            self.assert_refused("SigMF archive", save(name, RAW), "--format", "cf32")
        self.assert_refused("SigMF collection", save("in.sigmf-collection", b"{}"))
        self.assert_refused("line 2", save("in.sigmf-meta", b'{\n"global": }'))
        os.remove("in.sigmf-meta")
        self.assert_refused(".sigmf-meta file is missing", "in.sigmf-data")
        self.assert_tone("in.sigmf-data", "--format", "cf32")

    def test_neither_file_is_overwritten(self):
        for name in (record(), "in.sigmf-data"):
            before = Path(name).read_bytes()
            for result in ("spectra", "picture"):
                self.assertIn(b"three files", run("in", **{result: name}).stderr)
                self.assertEqual(Path(name).read_bytes(), before)


main()
