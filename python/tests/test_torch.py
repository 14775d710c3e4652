"""PyTorch as producer and consumer: its types, and the order of its streams."""

import threading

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
def test_a_file_loads_as_safetensors_loads_it(torch_device, name, tmp_path):
    shapes = [(0,), (4, 0, 3), (3, 5, 7), (1025, 1027)] + ([] if "x2" in name else [()])
    saved = {str(shape): random_tensor(name, shape) for shape in shapes}
    save_file(saved, tmp_path / "weights")
    expected = load_file(tmp_path / "weights", device=torch_device)
    loaded = seam.load_safetensors(tmp_path / "weights", torch_device)
    assert loaded.keys() == expected.keys()
    for key, theirs in expected.items():
        ours = torch.from_dlpack(loaded[key])
        assert (ours.dtype, ours.shape, ours.device) == (theirs.dtype, theirs.shape, theirs.device)
        assert bits_of(ours) == bits_of(theirs) == bits_of(saved[key])


def test_tensors_go_both_ways(torch_device):
    source = random_tensor("bfloat16", (3000, 1001))[1:]
    there = torch.from_dlpack(seam.to_device(source, torch.device(torch_device)))
    assert there.device == torch.device(torch_device)
    assert bits_of(torch.from_dlpack(seam.to_host(there[5:]))) == bits_of(source[5:])
    assert bits_of(torch.from_dlpack(seam.to_host(there[:, ::2]))) == bits_of(source[:, ::2])


def test_pinned_tensors_and_the_default_device(torch_gpu):
    source = torch.arange(1 << 20).pin_memory()
    assert torch.equal(torch.from_dlpack(seam.to_device(source)), source.to(torch_gpu))


def test_to_host_follows_the_producers_stream(torch_gpu):
    data = torch.zeros(1 << 20, device=torch_gpu)
    data += 1  # A kernel's first launch may wait for every stream.
    seam.to_host(data)
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_busy()
        data += 1
        result = seam.to_host(data)
    assert torch.from_dlpack(result).eq(2).all()


def test_a_second_consumer_follows_the_first(torch_gpu):
    tensor = seam.to_device(torch.zeros(1 << 20), torch_gpu)
    with torch.cuda.stream(torch.cuda.Stream()):
        first = torch.from_dlpack(tensor)
        first += 1
        keep_busy()
        first += 1
    assert torch.from_dlpack(seam.to_host(tensor)).eq(2).all()


def test_memory_is_kept_until_the_consumers_work_is_over(torch_gpu):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        data = torch.from_dlpack(seam.to_device(torch.ones(1 << 20), torch_gpu))
        result = data * 2
        keep_busy()
        torch.mul(data, 3, out=result)
        del data
    other = seam.to_device(torch.zeros(1 << 20), torch_gpu)
    stream.synchronize()
    assert result.eq(3).all() and not torch.from_dlpack(other).any()


def test_a_first_consumer_waits_for_nothing(torch_gpu):
    seam.to_device(torch.ones(1 << 20), torch_gpu)  # The first copy pins memory, which may wait.
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        tensor = seam.to_device(torch.ones(1 << 20), torch_gpu)
        torch.cuda._sleep(2_000_000_000)
        data = torch.from_dlpack(tensor)
        assert not stream.query()
        assert data.sum() == 1 << 20


def test_parameters_and_every_layout_are_copied(torch_device):
    for device in {"cpu", torch_device}:
        image = torch.randn(2, 3, 8, 8, device=device)
        sources = [torch.nn.Parameter(image), image.to(memory_format=torch.channels_last)]
        sources += [image.mT, image[:1].expand_as(image), image.clone().requires_grad_() * 2]
        for source in sources:
            assert torch.equal(torch.from_dlpack(seam.to_host(source)), source.cpu())
            out = torch.nn.Parameter(torch.zeros(8, 8, 3, 2, dtype=torch.bfloat16, device=torch_device))
            seam.copy(source, out.detach().permute(3, 2, 1, 0))
            assert torch.equal(out.permute(3, 2, 1, 0), source.to(out))


def test_lazy_views_give_and_take_their_values(torch_device):
    for view in [torch.conj, lambda each: each.conj().imag]:
        lazy = view(torch.randn(5, 3, dtype=torch.complex64, device=torch_device))
        assert lazy.is_conj() or lazy.is_neg()
        assert torch.equal(torch.from_dlpack(seam.to_host(lazy)), lazy.cpu())
        values, expected = torch.randn(2, 3, dtype=lazy.dtype), lazy.cpu().clone()
        expected[[4, 1]] = values
        seam.copy_async(values, lazy, out_index=[4, 1]).wait()
        assert torch.equal(lazy.cpu(), expected)


def test_autograd_sees_that_a_tensor_was_written(torch_device):
    weight = torch.nn.Parameter(torch.ones(3, device=torch_device))
    square = weight * weight
    seam.copy(torch.zeros(3), weight)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        square.sum().backward()
    with pytest.raises(ValueError, match="detach"):
        seam.copy(torch.zeros(3), square)
    with torch.inference_mode():
        out = torch.zeros(3, device=torch_device)
        seam.copy(square, out)
    assert out.tolist() == [1, 1, 1]


def test_tensors_without_plain_memory_are_refused():
    emptied = torch.ones(8)[4:]
    emptied.untyped_storage().resize_(0)
    for tensor, message in [
        (torch.ones(4, device="meta"), "on meta"),
        (torch.ones(4).to_sparse(), "sparse"),
        (emptied, "no memory"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            seam.to_host(tensor)


@pytest.mark.parametrize("pinned", [False, True])
def test_pages_move_both_ways(torch_gpu, pinned):
    cache = torch.randn(2, 256, 4096, device=torch_gpu)
    host = torch.zeros(300, 2, 4096, pin_memory=pinned)
    here, there = torch.randperm(256, device=torch_gpu)[:200], torch.randperm(300)[:200]
    seam.copy(cache.transpose(0, 1), host, here, there)
    assert torch.equal(host[there], cache[:, here].transpose(0, 1).cpu())
    out = torch.zeros(256, 2, 4096, device=torch_gpu)
    pending = seam.copy_async(host, out, there, here)
    assert torch.equal(out[here], cache[:, here].transpose(0, 1))
    pending.wait()


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_a_copy_takes_its_place_in_the_stream(torch_gpu, pinned, named):
    data = torch.zeros(1 << 22, device=torch_gpu)
    ones, out = torch.ones(1 << 22, pin_memory=pinned), torch.zeros(1 << 22, pin_memory=pinned)
    stream = torch.cuda.Stream()

    def start(source, target):
        with torch.cuda.stream(torch.cuda.default_stream() if named else stream):
            return seam.copy_async(source, target, stream=stream if named else None)

    for first_use in [True, False]:  # That pins memory and loads kernels, which may wait.
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            keep_busy()
            data.fill_(7)
            download = start(data, out)
            data.fill_(8)
            upload = start(ones, data)
            data += 1
        assert first_use or not (download.ready() or upload.ready())
        download.wait(), upload.wait(), stream.synchronize()
        assert out.eq(7).all() and data.eq(2).all()


def test_an_upload_passes_an_unrelated_download(torch_gpu):
    data, stream = torch.ones(1 << 22, device=torch_gpu), torch.cuda.Stream()
    started = threading.Event()

    def download(cycles):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(cycles)
            started.set()
            seam.to_host(data)

    for _ in range(6):  # Until both directions have their pinned memory.
        download(1), seam.to_device(torch.ones(1 << 22), torch_gpu)
    started.clear()
    thread = threading.Thread(target=download, args=[1_000_000_000])
    thread.start(), started.wait(), thread.join(0.05)
    uploaded = seam.to_device(torch.ones(1 << 22), torch_gpu)
    assert not stream.query()
    thread.join()
    assert torch.from_dlpack(uploaded).eq(1).all()


def test_dropping_a_tensor_does_not_wait_for_the_device(torch_gpu):
    data, stream = torch.from_dlpack(seam.to_device(torch.ones(8))), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(600_000_000)
    del data
    assert not stream.query()
    stream.synchronize()


def test_dropping_a_tensor_leaves_a_capture_intact(torch_gpu):
    dropped, graph = torch.from_dlpack(seam.to_device(torch.ones(1 << 20))), torch.cuda.CUDAGraph()
    count = torch.zeros(8, device=torch_gpu)
    with torch.cuda.graph(graph):
        count += 1
        del dropped
        with pytest.raises(seam.Unsupported, match="copy before the capture"):
            seam.copy(torch.ones(8), count)
        count += 1
    graph.replay()
    assert count.eq(2).all()


def test_pytorchs_unused_memory_makes_room(torch_gpu):
    torch.empty(torch.cuda.mem_get_info()[0] - (256 << 20), dtype=torch.uint8, device=torch_gpu)
    assert seam.to_device(torch.ones(1 << 27), torch_gpu).nbytes == 1 << 29
