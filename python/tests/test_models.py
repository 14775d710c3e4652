"""seam.torch, on small models that have what makes real ones hard."""

import copy

import pytest
import seam

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from seam.torch import _sleep, load_model, offload, sleep, wake  # noqa: E402

nn = torch.nn


class Model(nn.Module):
    """It has tied weights, buffers, and weights that are used outside their modules."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(96, 64)
        self.attention = nn.MultiheadAttention(64, 4)
        self.layers = nn.Sequential(*(nn.Linear(64, 64) for _ in range(40)))
        self.convolution = nn.Conv2d(4, 4, 3, padding=1).to(memory_format=torch.channels_last)
        self.norm = nn.BatchNorm1d(64)
        self.head = nn.Linear(64, 96, bias=False)
        self.head.weight = self.embedding.weight
        self.register_buffer("scale", torch.rand(64))

    def forward(self, tokens):
        x = self.embedding(tokens)
        x = self.attention(x, x, x)[0] + self.layers(x) + self.embedding.weight[3:4].float()
        x = self.convolution(x.view(-1, 4, 4, 4)).reshape(x.shape)
        return self.head(self.norm(x) * self.scale)


TOKENS = torch.arange(8)
BUDGET = 192 << 10


def on_meta():
    with torch.device("meta"):
        return Model().eval()


def assert_same_state(model, expected):
    ours, theirs = model.state_dict(), expected.state_dict()
    assert ours.keys() == theirs.keys() and model.head.weight is model.embedding.weight
    for name, tensor in theirs.items():
        assert torch.equal(ours[name], tensor) and ours[name].stride() == tensor.stride(), name


@pytest.fixture
def model(torch_device):
    return Model().eval().to(torch_device)


@pytest.fixture
def state(model):
    return {k: v for k, v in model.state_dict().items() if k != "embedding.weight"}


@pytest.fixture
def path(state, tmp_path):
    seam.save_safetensors(state, tmp_path / "model", max_shard_size=200_000)
    return tmp_path / "model"


def test_a_model_is_filled_where_it_is(model, path, torch_device):
    other = Model().to(torch_device)
    addresses = [each.data_ptr() for each in other.parameters()]
    assert load_model(other, path) == ([], [])
    assert_same_state(other, model)
    assert addresses == [each.data_ptr() for each in other.parameters()]


def test_a_model_on_the_meta_device_gets_pytorchs_memory(model, path, torch_device):
    other = on_meta()
    other.norm.requires_grad_(False)
    load_model(other, path, device=torch_device)
    assert_same_state(other, model)
    assert other.head.weight.requires_grad and not other.norm.weight.requires_grad
    assert other.head.weight.untyped_storage().resizable()


def test_a_model_keeps_its_dtype_and_may_change_its_device(model, path, torch_device):
    other = Model().bfloat16()
    load_model(other, path, device=torch_device)
    assert_same_state(other, model.bfloat16())


def test_a_mismatch_is_reported_whole_and_changes_nothing(model, state, tmp_path):
    wrong = {k: v + 1 for k, v in state.items() if k != "scale"} | {"extra": torch.ones(1)}
    seam.save_safetensors(wrong, tmp_path / "partial")
    wrong |= {"norm.bias": torch.ones(3), "norm.weight": torch.ones(64, dtype=torch.int8)}
    seam.save_safetensors(wrong | {"embedding.weight": torch.ones(96, 64)}, tmp_path / "wrong")
    before = copy.deepcopy(model)
    with pytest.raises(ValueError) as refusal:
        load_model(model, tmp_path / "wrong")
    for fault in ["scale is missing", "extra is not in", "(3,)", "int8", "the model ties them"]:
        assert fault in str(refusal.value)
    assert_same_state(model, before)
    assert load_model(model, tmp_path / "partial", strict=False) == (["scale"], ["extra"])
    with pytest.raises(ValueError, match="scale is missing"):
        load_model(on_meta(), tmp_path / "partial", strict=False)


def test_a_buffer_that_is_never_saved_needs_values(path, torch_device):
    other = on_meta()
    other.register_buffer("mask", torch.ones(2, device="meta"), persistent=False)
    with pytest.raises(ValueError, match="mask is a buffer that is never saved"):
        load_model(other, path)
    other.mask = torch.ones(2)
    load_model(other, path, device=torch_device)
    assert other.mask.tolist() == [1, 1] and other.mask.device == other.scale.device


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("home", ["cpu", "device", "checkpoint"])
def test_an_offloaded_model_gives_the_same_bits(model, path, torch_device, mode, home):
    tokens = TOKENS.to(torch_device)
    other = on_meta() if home == "checkpoint" else copy.deepcopy(model)
    other = other.cpu() if home == "cpu" else other
    before = [(each, each.device) for each in other.parameters()]
    source = path if home == "checkpoint" else None
    with mode(), offload(other, BUDGET, source, device=torch_device) as session:
        for _ in range(3):
            assert torch.equal(other(tokens), model(tokens))
            assert session.stats()["held_bytes"] <= BUDGET
        assert session.stats()["bytes_in"] > 3 * BUDGET
    for now, (then, device) in zip(other.parameters(), before, strict=True):
        assert now is then and now.device == device and not now.is_inference()
    if home != "checkpoint":
        assert_same_state(other.to(torch_device), model)


def test_an_offloaded_model_follows_the_current_stream(torch_gpu):
    model, tokens = Model().eval().to(torch_gpu), TOKENS.to(torch_gpu)
    expected = model(tokens)
    with torch.no_grad(), offload(model, BUDGET):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(100_000_000)
            assert torch.equal(model(tokens), expected)


@pytest.mark.filterwarnings("ignore:RNN module weights")
@torch.no_grad()
def test_only_a_recurrent_layer_keeps_its_addresses(torch_device):
    model = nn.Sequential(*(nn.Linear(64, 64) for _ in range(20)), nn.GRU(64, 32)).to(torch_device)
    x = torch.randn(5, 64, device=torch_device)
    expected = model(x)[0]
    with offload(model, BUDGET, device=torch_device):
        assert torch.equal(model(x)[0], expected)
        with pytest.raises(RuntimeError, match="0.weight is offloaded, so it has no address"):
            model[0].weight.data_ptr()


def test_a_checkpoint_of_another_dtype_is_converted(model, path, torch_device):
    other, tokens = on_meta().double(), TOKENS.to(torch_device)
    with offload(other, 2 * BUDGET, path, device=torch_device):
        assert torch.equal(other(tokens), model.double()(tokens))


def test_a_parameters_gradient_is_refused_and_an_inputs_is_right(model, torch_device):
    layers, x = model.layers[:12], torch.randn(4, 64, device=torch_device, requires_grad=True)
    (expected,) = torch.autograd.grad(layers(x).sum(), x)
    for budget in [BUDGET // 4, 1 << 30]:
        with offload(layers, budget, device=torch_device):
            with pytest.raises(RuntimeError, match="is for inference"):
                layers(x).sum().backward()
            assert torch.equal(torch.autograd.grad(layers(x).sum(), x)[0], expected)
    layers(x).sum().backward()
    assert layers[0].weight.grad is not None


@torch.no_grad()
def test_changes_to_an_offloaded_model_are_kept(model, torch_device):
    def change(each):
        each.layers[0].weight[2].mul_(3)
        each.layers[1].weight.data.reshape(-1)[:5] = 1
        torch.ones(64, 64, out=each.layers[2].weight, device=torch_device)
        each.scale = each.scale + 1
        return each.train()(TOKENS.to(torch_device))

    other = copy.deepcopy(model).cpu()
    with offload(other, BUDGET, device=torch_device):
        assert torch.equal(change(other), change(model))
        kept = other.layers[0].weight
    assert_same_state(other, model.cpu())
    with pytest.raises(RuntimeError, match="offload has ended"):
        kept.sum()


def test_a_refused_or_failed_offload_leaves_the_model_whole(model, torch_device):
    before = copy.deepcopy(model)
    with pytest.raises(ValueError, match="the budget is 1000 bytes"), offload(model, 1000):
        pass
    with pytest.raises(ValueError, match="give a checkpoint"), offload(on_meta(), BUDGET):
        pass
    too_many = pytest.raises(MemoryError, match="layers.0.weight.*raise the budget.*Threads")
    with too_many, offload(model, BUDGET, device=torch_device):
        with pytest.raises(TypeError, match="offloaded"):
            sleep(model)
        torch.cat([layer.weight for layer in model.layers])
    assert_same_state(model, before)


def test_moving_keeps_objects_views_and_lazy_bits():
    flat = torch.randn(1 << 20, dtype=torch.complex64)
    tensors = [flat, nn.Parameter(flat[8:40].view(4, 8).T), flat[:4].conj(), torch.ones(0)]
    with torch.inference_mode():
        tensors.append(torch.ones(3))
    expected, address = [each.clone() for each in tensors], flat.data_ptr()
    _sleep.relocate(tensors, torch.device("cpu"))
    assert all(map(torch.equal, tensors, expected))
    assert address != flat.data_ptr() == tensors[1].data_ptr() - 64


def test_sleep_frees_the_gpu_and_wake_restores_it(torch_gpu):
    model, tokens = Model().eval().to(torch_gpu), TOKENS.to(torch_gpu)
    model.large = nn.Parameter(torch.randn(1 << 24, device=torch_gpu))
    model.register_buffer("view", torch.randn(1 << 24, device=torch_gpu)[5:])
    model(tokens).sum().backward()
    before, weight = copy.deepcopy(model), model.head.weight
    gradient = weight.grad.clone()
    torch.cuda.empty_cache()
    reserved = torch.cuda.memory_reserved()
    sleep(model), sleep(model)
    assert reserved - torch.cuda.memory_reserved() >= 2 << 26
    assert not any(each.is_cuda for each in [*model.state_dict().values(), weight.grad])
    model.scale += 1
    before.scale += 1
    wake(model), wake(model)
    assert_same_state(model, before)
    assert model.head.weight is weight and torch.equal(weight.grad, gradient)
    assert torch.equal(model(tokens), before(tokens))
