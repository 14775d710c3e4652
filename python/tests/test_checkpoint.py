"""seam.open, on checkpoints that the safetensors package wrote."""

import gc
import json
import os
import pathlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import seam
from safetensors import safe_open
from safetensors.numpy import save_file

ARRAYS = {
    "w": np.arange(64 * 600, dtype=np.float32).reshape(64, 600),
    "b": np.arange(7, dtype=np.int16),
    "deep": np.arange(3**7, dtype=np.int32).reshape((3,) * 7),
    "scalar": np.array(2.5),
    "none": np.zeros((0, 3), np.uint8),
}
SHARDS = {"one.safetensors": ["w", "scalar"], "two.safetensors": ["b", "deep", "none"]}


@pytest.fixture
def model(tmp_path):
    for file, names in SHARDS.items():
        save_file({name: ARRAYS[name] for name in names}, tmp_path / file, {"format": "np"})
    files = {name: file for file, names in SHARDS.items() for name in names}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    return tmp_path


def assert_equal(tensor, array):
    np.testing.assert_array_equal(np.asarray(tensor), array, strict=True)


def open_files(folder):
    links = [f"/proc/self/fd/{each}" for each in os.listdir("/proc/self/fd")]
    return [link for link in links if os.path.realpath(link).startswith(f"{folder}/")]


def test_a_folder_an_index_and_a_file(model, device):
    for path in [model, f"{model}/", os.fsencode(model / "model.safetensors.index.json")]:
        with seam.open(path) as checkpoint:
            assert checkpoint.keys() == ARRAYS.keys()
            assert checkpoint.metadata == {"format": "np"}
            loaded = checkpoint.load(device=device)
        for name, array in ARRAYS.items():
            assert loaded[name].device == device
            assert_equal(loaded[name], array)
    with seam.open(model / "one.safetensors") as checkpoint:
        assert sorted(checkpoint) == ["scalar", "w"]
        assert "b" not in checkpoint
        stored = checkpoint["w"]
        assert (stored.shape, stored.dtype, stored.nbytes) == ((64, 600), "float32", 153_600)
        assert_equal(stored, ARRAYS["w"])
    assert seam.load_safetensors(model, device).keys() == ARRAYS.keys()


def test_a_selection(model, device):
    with seam.open(model) as checkpoint:
        loaded = checkpoint.load(["b", checkpoint["w"][:, 256:512], "b"], device)
        assert list(loaded) == ["b", "w"]
        assert_equal(loaded["w"], ARRAYS["w"][:, 256:512])
        assert list(checkpoint.load("scalar", device)) == ["scalar"]
        assert checkpoint.load([], device) == {}
        with pytest.raises(KeyError, match="no tensor 'x', 'y'"):
            checkpoint.load(["x", "b", "y"], device)
        with pytest.raises(ValueError, match="two keys are of 'w'"):
            checkpoint.load(["w", checkpoint["w"][0]], device)


def test_any_index_gives_what_numpy_gives(model, device):
    chance = random.Random(1)
    ends = [None, None, None, 0, 1, 2, -1, -2, 40, 10**30]

    def item():
        if chance.random() < 0.2:
            return chance.randrange(-3, 3)
        return slice(*chance.choices(ends, k=2), chance.choice([None, None, 2, 7, 10**30]))

    with seam.open(model) as checkpoint:
        for name in ["w", "deep"] * 150:
            index = [item() for _ in range(chance.randint(0, ARRAYS[name].ndim))]
            if chance.random() < 0.5:
                index.insert(chance.randint(0, len(index)), ...)
            assert_equal(checkpoint[name][tuple(index)].to(device), ARRAYS[name][tuple(index)])
        deep = (slice(None, None, 2),) * 7
        assert_equal(checkpoint["deep"][deep][1:, 0].to(device), ARRAYS["deep"][deep][1:, 0])
        with safe_open(model / "one.safetensors", "np") as reference:
            assert_equal(checkpoint["w"][3:9, 5:].to(device), reference.get_slice("w")[3:9, 5:])


@pytest.mark.parametrize(
    "index, error",
    [
        (64, IndexError),
        ((0, -601), IndexError),
        ((0, 0, 0), IndexError),
        ((..., ...), IndexError),
        (slice(None, None, -1), ValueError),
        (slice(None, None, 0), ValueError),
        ([1, 2], TypeError),
        (np.array([1]), TypeError),
        (True, TypeError),
        (None, TypeError),
    ],
)
def test_a_bad_index_is_refused(model, index, error):
    with seam.open(model) as checkpoint, pytest.raises(error):
        checkpoint["w"][index]


def test_opening_and_slices_read_only_their_bytes(tmp_path, device):
    def bytes_read():
        return int(pathlib.Path("/proc/self/io").read_text().split()[1])

    save_file({"w": np.ones((1024, 4096), np.float32)}, tmp_path / "f")
    seam.load_safetensors(tmp_path / "f", device)
    before = bytes_read()
    if before == 0:
        pytest.skip("this system does not count the bytes that are read")
    with seam.open(tmp_path / "f") as checkpoint:
        for part in [checkpoint["w"][128:256], checkpoint["w"][:, 512:1024]]:
            part.to(device)
            assert 2 << 20 <= bytes_read() - before < (2 << 20) + 100_000
            before = bytes_read()


def test_a_stored_tensor_is_a_source_of_copies(model, device):
    with seam.open(model) as checkpoint:
        out = seam.to_device(np.zeros((3, 50), np.float16), device)
        done = seam.copy_async(checkpoint["w"][:, 100:200:2], out, source_index=[5, 0, 5])
        with pytest.raises(ValueError, match="read-only"):
            seam.copy(ARRAYS["b"], checkpoint["b"])
        assert_equal(seam.to_device(checkpoint["b"], device), ARRAYS["b"])
    done.wait()
    assert_equal(out, ARRAYS["w"][[5, 0, 5], 100:200:2].astype(np.float16))


def test_load_into(model, device):
    outs = {name: seam.to_device(np.zeros_like(each), device) for name, each in ARRAYS.items()}
    turned = np.zeros((10, 64), np.float32)
    with seam.open(model) as checkpoint:
        checkpoint.load_into({**outs, checkpoint["w"][:, 20:30]: turned.T})
    for name, array in ARRAYS.items():
        assert_equal(outs[name], array)
    assert_equal(turned.T, ARRAYS["w"][:, 20:30])


def test_every_mismatch_is_reported_and_nothing_is_written(model, device):
    fits = seam.to_device(np.zeros((64, 600), np.float32), device)
    outs = {
        "w": fits,
        "b": np.zeros(7, np.uint16),
        "deep": np.zeros(3**7, np.int32),
        "gone": np.zeros(1),
        "scalar": 1.0,
        "none": np.broadcast_to(np.uint8(0), (0, 3)),
    }
    with seam.open(model) as checkpoint, pytest.raises(ValueError) as refusal:
        repeated = np.lib.stride_tricks.as_strided(np.zeros(1, np.float32), (64,), (0,))
        checkpoint.load_into({**outs, checkpoint["w"][:, 0]: repeated})
    lines = str(refusal.value).splitlines()[1:]
    assert [line.split("'")[1] for line in lines] == ["b", "deep", "gone", "scalar", "none", "w"]
    assert lines[0].endswith("is int16 (7,), but its target is uint16 (7,)")
    assert not np.asarray(fits).any()


def test_many_small_tensors_share_blocks_that_outlive_the_others(tmp_path, device):
    arrays = {f"{i:04}": np.full(i % 3 * 10_000 + i // 1500, i, np.int32) for i in range(2000)}
    arrays["0500.large"] = np.arange(9 << 20, dtype=np.int32)
    save_file(arrays, tmp_path / "f")
    loaded = seam.load_safetensors(tmp_path / "f", device)
    kept = loaded.pop("1999")
    for name in list(loaded):
        assert_equal(loaded.pop(name), arrays[name])
    assert_equal(kept, arrays["1999"])


@pytest.mark.parametrize("route", ["cached", "sequential", "mapped", "direct"])
def test_every_route_gives_the_same_and_lets_go_of_the_file(tmp_path, device, route):
    array = np.arange(3 << 20, dtype=np.int32).reshape(1024, -1)
    save_file({"a": array, "b": array + 1}, tmp_path / "f")
    time.sleep(0.05)  # A file that has only just changed is not mapped.
    try:
        checkpoint = seam.open(tmp_path / "f", route)
    except seam.Unsupported as refusal:
        pytest.skip(str(refusal))
    assert (checkpoint.route, checkpoint.route_reason) == (route, "it was asked for")
    loaded = checkpoint.load(device=device)
    checkpoint.load_into({"b": loaded["a"]})
    part = checkpoint["a"][:, 7:]
    del checkpoint
    assert_equal(part.to(device), array[:, 7:])
    assert_equal(loaded["a"], array + 1)
    del part
    with seam.open(tmp_path / "f", route) as closed:
        assert_equal(closed["a"].to(device), array)
    gc.collect()
    while open_files(tmp_path):  # After the mapped route, another thread closes them.
        time.sleep(0.01)


def test_a_closed_checkpoint_says_so(model):
    with seam.open(model) as checkpoint:
        stored = checkpoint["b"]
    assert not open_files(model)
    checkpoint.close()
    out = np.zeros(7, np.int16)
    for read in [
        lambda: stored.to("cpu"),
        lambda: seam.copy(stored, out),
        lambda: checkpoint.load(device="cpu"),
        lambda: checkpoint.load_into({"b": out}),
    ]:
        with pytest.raises(ValueError, match="is closed"):
            read()


def test_threads_share_a_checkpoint(model, device):
    with seam.open(model) as checkpoint, ThreadPoolExecutor(8) as pool:
        columns = list(pool.map(lambda i: checkpoint["w"][:, i].to(device), range(200)))
    assert_equal(np.stack(columns, axis=1), ARRAYS["w"][:, :200])


def test_a_file_that_shrinks_gives_an_error(model, device):
    with seam.open(model) as checkpoint:
        os.truncate(model / "one.safetensors", 1000)
        with pytest.raises(OSError, match="one.safetensors.*has shrunk"):
            checkpoint.load(device=device)
        assert_equal(checkpoint["b"].to(device), ARRAYS["b"])


def test_a_model_that_is_not_whole_is_refused(model):
    index = model / "model.safetensors.index.json"
    (model / "two.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match="two.safetensors.*git-lfs"):
        seam.open(model)
    (model / "two.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match="two.safetensors', which its index names"):
        seam.open(model)
    index.write_text(json.dumps({"weight_map": {"w": f"../{model.name}/one.safetensors"}}))
    with pytest.raises(ValueError, match="inside the index's folder"):
        seam.open(model)
    index.write_text(json.dumps({"model_type": "llama"}))
    with pytest.raises(ValueError, match="no weight_map"):
        seam.open(index)
    with pytest.raises(ValueError, match="the route is 'fast'"):
        seam.open(model, "fast")


def test_only_a_name_from_the_hub_gets_advice_on_downloading(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["gpt2", "Qwen/Qwen2.5-0.5B", "a/b.safetensors", "./gpt2", "a/b/c"]:
        with pytest.raises(FileNotFoundError, match=name) as refusal:
            seam.open(name)
        assert ("snapshot_download" in str(refusal.value)) == name.startswith(("gpt2", "Qwen"))
