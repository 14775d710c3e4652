"""load_safetensors, on files that the safetensors package wrote, and on damaged ones."""

import json
import os
import pickle
import struct

import ml_dtypes
import numpy as np
import pytest
import seam
from safetensors.numpy import save_file

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()


def random_array(generator, dtype, shape):
    """Any bit pattern, so NaNs with payloads too."""
    dtype = np.dtype(dtype)
    count = int(np.prod(shape, dtype=int)) * dtype.itemsize
    bits = generator.integers(2 if dtype == bool else 256, size=count, dtype=np.uint8)
    return bits.view(dtype).reshape(shape)


def assert_loads(path, device, arrays):
    loaded = seam.load_safetensors(path, device)
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        tensor = loaded[name]
        assert (tensor.shape, tensor.dtype, tensor.device) == (array.shape, array.dtype.name, device)
        bits = np.from_dlpack(seam.to_host(tensor).view(f"uint{8 * array.itemsize}"))
        assert bits.tobytes() == array.tobytes(), name


def test_every_tensor_is_equal_bit_for_bit(device, tmp_path):
    generator = np.random.default_rng(2)
    arrays = {
        f"{np.dtype(dtype).name}.{shape}": random_array(generator, dtype, shape)
        for dtype in DTYPES + ["complex64", ml_dtypes.bfloat16]
        for shape in [(), (0,), (4, 0, 3), (1,), (3, 5, 7), (301, 401)]
    }
    arrays['größe "\\\0'] = random_array(generator, "float32", (5_000_001,))
    save_file(arrays, tmp_path / "all.safetensors", metadata={"format": "np"})
    assert_loads(tmp_path / "all.safetensors", device, arrays)


def test_a_file_may_hold_no_tensor(device, tmp_path):
    save_file({}, tmp_path / "none.safetensors")
    assert seam.load_safetensors(str(tmp_path / "none.safetensors"), device) == {}


def test_an_error_names_a_path_that_is_not_utf8(device, tmp_path):
    path = tmp_path / "gr\udcf6\udcdfe"
    with pytest.raises(FileNotFoundError, match=r"gr\\xf6\\xdfe"):
        seam.load_safetensors(path, device)
    path.write_bytes(b"\1\0\0")
    with pytest.raises(ValueError, match=r"gr\\xf6\\xdfe.*shorter than 8 bytes"):
        seam.load_safetensors(path, device)


def file_with(header, data=bytes(8)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def test_data_need_not_be_aligned_or_in_the_headers_order(device, tmp_path):
    header = {"a": entry("F64", [1], [1, 9]), "b": entry("U8", [], [0, 1])}
    (tmp_path / "odd").write_bytes(file_with(header, b"\7" + struct.pack("<d", 2.5)))
    assert_loads(tmp_path / "odd", device, {"a": np.array([2.5]), "b": np.array(7, np.uint8)})


DAMAGED = [
    (b"", "it is empty"),
    (b"version https://git-lfs.github.com/spec/v1\n", "git-lfs pointer"),
    (pickle.dumps({"w": [1.0]}), "pickle"),
    (file_with(b"{}\0\0", b""), "padded with zero bytes"),
    (struct.pack("<Q", 3) + b"{}", "claims 3 bytes, but the file has 10"),
    (struct.pack("<Q", 2**64 - 1) + b"{}", "claims 18446744073709551615 bytes"),
    (file_with(b""), "all zeros"),
    (file_with(b'{"a": '), "not a JSON object"),
    (file_with(b'{"\xff": 1}'), "not a JSON object"),
    (file_with(b"{}\0hidden", b""), "not a JSON object"),
    (file_with(b"[" * 200_000 + b"]" * 200_000), "not a JSON object"),
    (file_with({"a": 1}), '"a" has no dtype'),
    (file_with({"a": entry(dtype=4)}), "has no dtype"),
    (file_with({"a": entry(dtype="F6_E2M3")}), '"F6_E2M3", which is not supported'),
    (file_with({"a": entry(dtype="")}), "not supported"),
    (file_with({"a": entry("F4", [16, 1])}), "not whole bytes"),
    (file_with({"a": entry(shape=2)}), "as its shape"),
    (file_with({"a": entry(shape=[-2])}), "as its shape"),
    (file_with({"a": entry(shape=[2.0])}), "as its shape"),
    (file_with({"a": entry(shape=[2**63])}), "as its shape"),
    (file_with({"a": entry(shape=[3])}), "has 8 bytes, but its shape and dtype need 12"),
    (file_with({"a": entry(shape=[2**62 + 2])}), "more than 2\\^63 bytes"),
    (file_with({"a": entry(shape=[0, 2**40, 2**40], offsets=[0, 0])}, b""), "more than 2\\^63"),
    (file_with({"a": {"dtype": "U8", "shape": [8]}}), "as its data_offsets"),
    (file_with({"a": entry(offsets=[8])}), "a start and then an end"),
    (file_with({"a": entry(offsets=[8, 0])}), "a start and then an end"),
    (file_with({"a": entry()}, bytes(7)), "end at byte 8 of the data, but the file has 7"),
    (file_with({"a": entry("U8", [2**50], [0, 2**50])}), "may be truncated"),
    (file_with({"a": entry(), "b": entry()}), '"b" starts at byte 0 .* end at 8'),
    (file_with({"a": entry(offsets=[4, 12])}, bytes(12)), "starts at byte 4 .* end at 0"),
    (file_with({"a": entry()}, bytes(9)), "end at byte 8 of the data, but the file has 9"),
]


@pytest.mark.parametrize("contents, words", DAMAGED, ids=[words for _, words in DAMAGED])
def test_a_damaged_file_is_refused(tmp_path, contents, words):
    (tmp_path / "damaged").write_bytes(contents)
    with pytest.raises(ValueError, match=f"damaged' as safetensors: .*{words}"):
        seam.load_safetensors(tmp_path / "damaged", "cpu")


def test_a_header_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "long", "wb") as file:
        file.write(struct.pack("<Q", 100_000_001))
        file.truncate(200_000_000)
    with pytest.raises(ValueError, match="the limit is 100000000"):
        seam.load_safetensors(tmp_path / "long", "cpu")


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing.*No such file"):
        seam.load_safetensors(tmp_path / "missing", "cpu")
    with pytest.raises(FileNotFoundError, match="has no .safetensors file"):
        seam.load_safetensors(tmp_path, "cpu")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="not a regular file$"):
        seam.load_safetensors(tmp_path / "pipe", "cpu")
