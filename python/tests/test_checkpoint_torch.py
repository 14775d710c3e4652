"""Checkpoints with PyTorch's tensors, and with transformers' models."""

import pathlib

import pytest
import seam

torch = pytest.importorskip("torch")
reference = pytest.importorskip("safetensors.torch")

SHORT_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn_x2"]


def bits(tensor):
    return tensor.detach().contiguous().view(-1).view(torch.uint8).cpu()


def assert_same(loaded, expected):
    assert loaded.keys() == expected.keys()
    for name, tensor in loaded.items():
        tensor = tensor if isinstance(tensor, torch.Tensor) else torch.from_dlpack(tensor)
        assert (tensor.dtype, tensor.shape) == (expected[name].dtype, expected[name].shape), name
        assert torch.equal(bits(tensor), bits(expected[name])), name


def test_short_floats_both_ways(tmp_path, torch_device):
    random = torch.randint(256, (6, 8), dtype=torch.uint8)
    tensors = {name: random.clone().view(getattr(torch, name)) for name in SHORT_FLOATS}
    tensors["empty"] = torch.ones(0, 2)
    there = {name: random.to(torch_device).view(getattr(torch, name)) for name in SHORT_FLOATS}
    seam.save_safetensors({**there, "empty": torch.ones(0, 2, device=torch_device)}, tmp_path / "f")
    assert (tmp_path / "f").read_bytes() == reference.save(tensors)
    assert_same(seam.load_safetensors(tmp_path / "f", torch_device), tensors)


def test_views_and_parameters_are_saved_and_loaded_by_value(tmp_path, torch_device):
    def views(make):
        complexes = make((2, 5, 3), dtype=torch.complex64, device=torch_device)
        return {
            "parameter": torch.nn.Parameter(make((4, 5), device=torch_device)),
            "turned": make((3000, 3001), device=torch_device).T,
            "columns": make((300, 400), device=torch_device)[:, 100:200],
            "steps": make((50,), device=torch_device)[::3],
            "image": make((2, 3, 4, 5), device=torch_device).to(memory_format=torch.channels_last),
            "conjugated": complexes[0].conj(),
            "negated": complexes[1].conj().imag,
        }

    saved, outs = views(torch.randn), views(torch.zeros)
    seam.save_safetensors(saved, tmp_path / "f")
    with seam.open(tmp_path / "f") as checkpoint:
        checkpoint.load_into(outs)
    for name, tensor in reference.load_file(tmp_path / "f", torch_device).items():
        assert torch.equal(tensor, saved[name]), name
        assert torch.equal(tensor, outs[name]), name


def test_a_save_and_a_load_follow_the_current_stream(tmp_path, torch_gpu):
    with torch.cuda.stream(torch.cuda.Stream(torch_gpu)):
        values = torch.zeros(1 << 20, device=torch_gpu)
        torch.cuda._sleep(100_000_000)
        values += 1
        seam.save_safetensors({"v": values}, tmp_path / "f")
        torch.cuda._sleep(100_000_000)
        values += 1
        with seam.open(tmp_path / "f") as checkpoint:
            checkpoint.load_into({"v": values})
        assert values.eq(1).all()


def test_small_tensors_waste_no_memory(tmp_path, torch_gpu):
    tensors = {str(i): torch.full((100_000,), i) for i in range(500)}
    seam.save_safetensors(tensors, tmp_path / "f")
    warm = seam.load_safetensors(tmp_path / "f", torch_gpu)
    free = torch.cuda.mem_get_info(torch_gpu)[0]
    loaded = seam.load_safetensors(tmp_path / "f", torch_gpu)
    assert free - torch.cuda.mem_get_info(torch_gpu)[0] < 1.05 * 400_000_000
    assert_same(loaded, tensors)
    assert_same(warm, tensors)


def test_a_mapped_checkpoint_may_end_during_a_capture(tmp_path, torch_gpu):
    seam.save_safetensors({"v": torch.ones(1 << 20)}, tmp_path / "f")
    values = torch.zeros(1 << 20, device=torch_gpu)
    checkpoints = [seam.open(tmp_path / "f", "mapped") for _ in range(2)]
    torch.cuda._sleep(100_000_000)  # A file that has only just changed is not mapped.
    torch.cuda.synchronize()
    for i in range(2):
        checkpoints[i].load_into({"v": values})
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        values += 1
        checkpoints[0].close()
        checkpoints.clear()
        values += 1
    graph.replay()
    assert values.eq(3).all()


@pytest.fixture(scope="module", params=["random Llama", "distilbert/distilgpt2"])
def model_folder(request, tmp_path_factory):
    """The first is sharded, and needs no network."""
    transformers = pytest.importorskip("transformers")
    if "/" in request.param:
        hub = pytest.importorskip("huggingface_hub")
        files = ["config.json", "model.safetensors"]
        try:
            return pathlib.Path(hub.snapshot_download(request.param, allow_patterns=files))
        except OSError as failure:
            pytest.skip(f"{request.param} cannot be downloaded: {failure}")
    config = transformers.LlamaConfig(
        vocab_size=500, hidden_size=64, intermediate_size=96, num_hidden_layers=3,
        num_attention_heads=4, tie_word_embeddings=True,
    )  # fmt: skip
    folder = tmp_path_factory.mktemp("llama")
    transformers.LlamaForCausalLM(config).bfloat16().save_pretrained(folder, max_shard_size="100KB")
    return folder


def test_a_models_weights_are_equal_bit_for_bit(model_folder, torch_device):
    expected = {}
    for file in model_folder.glob("*.safetensors"):
        expected.update(reference.load_file(file))
    assert_same(seam.load_safetensors(model_folder, torch_device), expected)


@pytest.mark.parametrize("shards", [1, 4])
def test_transformers_reads_what_was_saved(model_folder, torch_device, tmp_path, shards):
    auto = pytest.importorskip("transformers").AutoModelForCausalLM
    model = auto.from_pretrained(model_folder).to(torch_device)
    size = sum(each.nbytes for each in model.state_dict().values())
    model.config.save_pretrained(tmp_path)
    seam.save_safetensors(model.state_dict(), tmp_path, max_shard_size=size // shards)
    assert (tmp_path / "model.safetensors.index.json").exists() == (shards > 1)
    again, report = auto.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["missing_keys"] and not report["mismatched_keys"]
    tokens = torch.arange(12, device=torch_device)[None]
    with torch.no_grad():
        expected = model(tokens).logits
        assert torch.equal(again.to(torch_device)(tokens).logits, expected)
        for each in again.parameters():
            each.zero_()
        with seam.open(tmp_path) as checkpoint:
            checkpoint.load_into(again.state_dict())
        assert torch.equal(again(tokens).logits, expected)
