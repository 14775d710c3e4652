"""save_safetensors, whose files the safetensors package reads."""

import errno
import json
import os
import pathlib
import resource
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
import seam
from safetensors import safe_open
from safetensors.numpy import load_file, save

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"]


def weights(first, count=6):
    return {f"t{i}": np.arange(250, dtype=np.int32) + first + i for i in range(count)}


def load_folder(folder):
    """As transformers finds the files."""
    if (folder / "model.safetensors").exists():
        return load_file(folder / "model.safetensors")
    files = json.loads((folder / "model.safetensors.index.json").read_text())["weight_map"]
    return {name: load_file(folder / file)[name] for name, file in files.items()}


def test_a_file_is_the_reference_packages_byte_for_byte(tmp_path, device):
    generator = np.random.default_rng(3)
    arrays = {}
    for dtype in map(np.dtype, [*DTYPES, ml_dtypes.bfloat16]):
        for shape in [(), (0,), (4, 0, 3), (3, 5, 7), (601, 501)]:
            size = int(np.prod(shape)) * dtype.itemsize
            bits = generator.integers(2 if dtype.kind == "b" else 256, size=size, dtype=np.uint8)
            arrays[f'{dtype} {shape} größe "\\\0'] = bits.view(dtype).reshape(shape)
    tensors = {name: seam.to_device(each, device) for name, each in arrays.items()}
    seam.save_safetensors(tensors, tmp_path / "f", {"a\n": "ü"})
    assert (tmp_path / "f").read_bytes() == save(arrays, {"a\n": "ü"})
    seam.save_safetensors({}, tmp_path / "f")
    assert (tmp_path / "f").read_bytes() == save({})


def test_any_strides_are_saved_in_row_major_order(tmp_path):
    base = np.arange(3**6, dtype=np.float32).reshape((3,) * 6)
    arrays = {
        "turned": base.T,
        "plane": base[0, 0, 0, 1].T,
        "steps": base[::2, ::-1, :, 1],
        "repeated": np.broadcast_to(base[0, 0, 0, 0, 0], (4, 3)),
        "large": np.arange(9 << 20, dtype=np.int32).reshape(1, 8, 8, 8, 9, -1).swapaxes(1, 4),
        "same": base,
        "again": base,
    }
    seam.save_safetensors(arrays, tmp_path / "f")
    np.testing.assert_equal(load_file(tmp_path / "f"), arrays)


def test_shards(tmp_path, device):
    arrays = {**weights(0), "large": np.ones(1000), "last": np.ones(1)}
    tensors = {name: seam.to_device(each, device) for name, each in arrays.items()}
    folder = tmp_path / "new" / "model"
    seam.save_safetensors(tensors, folder, max_shard_size="3KB", sync=True)
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    assert index["metadata"] == {"total_size": 14_008}
    for name, shard in zip(arrays, [1, 1, 1, 2, 2, 2, 3, 4], strict=True):
        assert index["weight_map"][name] == f"model-0000{shard}-of-00004.safetensors"
    with safe_open(folder / index["weight_map"]["last"], "np") as last:
        assert last.metadata() == {"format": "pt"}
    np.testing.assert_equal(load_folder(folder), arrays)


def test_a_save_replaces_all_of_the_old_checkpoint_and_nothing_else(tmp_path):
    others = ["model2-00001-of-00002.safetensors", "model-00001-of-00003.safetensors2"]
    others += ["model.fp16-00001-of-00002.safetensors", "adapter_model.safetensors", "config.json"]
    for name in others:
        (tmp_path / name).write_text("{}")
    for step, shards in enumerate([3, 3, 2, 1, 1, 6]):
        seam.save_safetensors(weights(step), tmp_path, {"step": str(step)}, 6000 // shards)
        np.testing.assert_equal(load_folder(tmp_path), weights(step))
        assert len(os.listdir(tmp_path)) == len(others) + (1 if shards == 1 else shards + 1)
    with seam.open(tmp_path) as old:
        seam.save_safetensors(old, tmp_path, old.metadata, 3000)
        seam.save_safetensors({"t": old["t1"][::2]}, tmp_path / "part")
    np.testing.assert_equal(load_folder(tmp_path), weights(5))
    np.testing.assert_equal(load_file(tmp_path / "part"), {"t": weights(5)["t1"][::2]})


@pytest.mark.parametrize("size", [None, 3000, 10**9])
def test_a_failed_save_leaves_the_old_checkpoint(tmp_path, device, size):
    path = tmp_path if size else tmp_path / "model.safetensors"
    seam.save_safetensors(weights(1), path, max_shard_size=size and 3000)
    before = {each.name: each.read_bytes() for each in tmp_path.iterdir()}
    new = {**weights(2, 3), "large": seam.to_device(np.ones(50_000), device)}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            seam.save_safetensors(new, path, max_shard_size=size)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_readers_and_savers_at_once_see_only_whole_checkpoints(tmp_path):
    def save_often(first):
        for step in range(first, first + 40):
            seam.save_safetensors(weights(step), tmp_path, None, [2000, 2000, 3000, 6000][step % 4])

    seam.save_safetensors(weights(0), tmp_path, None, 2000)
    savers = [threading.Thread(target=save_often, args=[first]) for first in (100, 200)]
    for each in savers:
        each.start()
    try:
        while any(each.is_alive() for each in savers):
            loaded = {k: np.asarray(v) for k, v in seam.load_safetensors(tmp_path, "cpu").items()}
            np.testing.assert_equal(loaded, weights(loaded["t0"][0]))
    finally:
        for each in savers:
            each.join()
    assert os.listdir(tmp_path) == ["model.safetensors"]


def test_host_memory_is_bounded(tmp_path, device):
    program = f"""
import re, numpy, seam
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
one = seam.to_device(numpy.ones(1 << 20), {device!r})
seam.save_safetensors({{"warm": one}}, {str(tmp_path)!r}, None, "1GB")
before = peak()
seam.save_safetensors({{str(i): one for i in range(48)}}, {str(tmp_path)!r}, None, "48MiB")
print(peak() - before)
"""
    if "VmHWM" not in pathlib.Path("/proc/self/status").read_text():
        pytest.skip("this system does not tell the peak of a process's memory")
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 128


ONE = np.ones(1)


@pytest.mark.parametrize(
    "arguments, error, words",
    [
        ({"tensors": [ONE]}, TypeError, "dict of arrays"),
        ({"tensors": {1: ONE}}, TypeError, "only strings"),
        ({"tensors": {"\udcff": ONE}}, UnicodeError, "surrogate"),
        ({"tensors": {"step": 7}}, TypeError, "cannot save 'step'"),
        ({"tensors": {"z": ONE + 1j}}, TypeError, '"z" is of complex128'),
        ({"tensors": {"__metadata__": ONE}}, ValueError, "is taken"),
        ({"metadata": {"step": 7}}, TypeError, r"metadata\['step'\] is a int"),
        ({"metadata": "5GB"}, TypeError, "dict of strings"),
        ({"max_shard_size": 0}, ValueError, "max_shard_size is 0"),
        ({"max_shard_size": "5 apples"}, ValueError, "such as '5GB'"),
        ({"max_shard_size": True}, TypeError, "give bytes"),
        ({"path": "."}, IsADirectoryError, "give max_shard_size"),
        ({"path": "missing/f"}, FileNotFoundError, "missing/f"),
        ({"path": "f\0g"}, ValueError, "null"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, monkeypatch, arguments, error, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=words):
        seam.save_safetensors(**{"tensors": {"a": ONE}, "path": "f", **arguments})
    assert os.listdir() == []
