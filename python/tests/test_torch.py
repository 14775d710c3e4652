"""PyTorch as producer and consumer: its types, and the order of its streams."""

import pytest
import seam

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from safetensors.torch import load_file, save_file  # noqa: E402

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
    complex64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu
    float4_e2m1fn_x2""".split()


def random_tensor(name, shape):
    dtype = getattr(torch, name)
    count = torch.Size(shape).numel()
    limit = 2 if name == "bool" else 256
    bits = torch.randint(limit, (count + 1, dtype.itemsize), dtype=torch.uint8)
    return bits.view(dtype)[:count].reshape(shape)


def bits_of(tensor):
    return tensor.reshape(-1).view(torch.uint8).cpu().numpy().tobytes() if tensor.numel() else b""


def keep_busy():
    """Holds up the current stream for about a tenth of a second."""
    torch.cuda._sleep(200_000_000)


@pytest.mark.parametrize("name", DTYPES)
def test_a_file_loads_as_safetensors_loads_it(device, name, tmp_path):
    shapes = [(0,), (4, 0, 3), (3, 5, 7), (1025, 1027)] + ([] if "x2" in name else [()])
    saved = {str(shape): random_tensor(name, shape) for shape in shapes}
    save_file(saved, tmp_path / "weights")
    expected = load_file(tmp_path / "weights", device=device)
    loaded = seam.load_safetensors(tmp_path / "weights", device)
    assert loaded.keys() == expected.keys()
    for key, theirs in expected.items():
        ours = torch.from_dlpack(loaded[key])
        assert (ours.dtype, ours.shape, ours.device) == (theirs.dtype, theirs.shape, theirs.device)
        assert bits_of(ours) == bits_of(theirs) == bits_of(saved[key])


def test_tensors_go_both_ways(device):
    source = random_tensor("bfloat16", (3000, 1001))[1:]
    there = torch.from_dlpack(seam.to_device(source, torch.device(device)))
    assert there.device == torch.device(device)
    assert bits_of(torch.from_dlpack(seam.to_host(there[5:]))) == bits_of(source[5:])
    assert bits_of(torch.from_dlpack(seam.to_host(there[:, ::2]))) == bits_of(source[:, ::2])


def test_pinned_tensors_and_the_default_device(gpu):
    source = torch.arange(1 << 20).pin_memory()
    assert torch.equal(torch.from_dlpack(seam.to_device(source)), source.to(gpu))


def test_to_host_follows_the_producers_stream(gpu):
    data = torch.zeros(1 << 20, device=gpu)
    data += 1  # A kernel's first launch may wait for every stream.
    seam.to_host(data)
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_busy()
        data += 1
        result = seam.to_host(data)
    assert torch.from_dlpack(result).eq(2).all()


def test_a_second_consumer_follows_the_first(gpu):
    tensor = seam.to_device(torch.zeros(1 << 20), gpu)
    with torch.cuda.stream(torch.cuda.Stream()):
        first = torch.from_dlpack(tensor)
        first += 1
        keep_busy()
        first += 1
    assert torch.from_dlpack(seam.to_host(tensor)).eq(2).all()


def test_memory_is_kept_until_the_consumers_work_is_over(gpu):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        data = torch.from_dlpack(seam.to_device(torch.ones(1 << 20), gpu))
        result = data * 2
        keep_busy()
        torch.mul(data, 3, out=result)
        del data
    other = seam.to_device(torch.zeros(1 << 20), gpu)
    stream.synchronize()
    assert result.eq(3).all() and not torch.from_dlpack(other).any()


def test_a_first_consumer_waits_for_nothing(gpu):
    seam.to_device(torch.ones(1 << 20), gpu)  # The first copy pins memory, which may wait.
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        tensor = seam.to_device(torch.ones(1 << 20), gpu)
        torch.cuda._sleep(2_000_000_000)
        data = torch.from_dlpack(tensor)
        assert not stream.query()
        assert data.sum() == 1 << 20
