"""seam.torch, when the user changes the model, interrupts the call, or makes a mistake."""

import copy
import io
import itertools
import signal
import sys

import pytest
import seam

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from seam.torch import load_model, offload, sleep, wake  # noqa: E402

nn = torch.nn
STRIDE = 17  # Ctrl-C is tried at one line in so many.


def layers(device):
    with torch.device(device):
        return nn.Sequential(nn.Linear(64, 64), nn.BatchNorm1d(64), nn.Linear(64, 64)).eval()


def assert_same_state(model, expected):
    torch.testing.assert_close(model.state_dict(), expected.state_dict(), rtol=0, atol=0)
    assert all(type(each) is nn.Parameter for each in model.parameters())


@pytest.fixture
def model(torch_device):
    return layers(torch_device)


@pytest.fixture
def path(model, tmp_path):
    seam.save_safetensors(model.state_dict(), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture(params=["20 kB", "1GB"])
def budget(request):
    """Under the first no parameter stays on the device, and under the second all do."""
    return request.param


def interrupted(work, step):
    """Sends Ctrl-C at that line of seam.torch's part of `work`. False if there are fewer."""
    lines, sent = itertools.count(), []

    def trace(frame, event, _argument):
        if "seam/torch" not in frame.f_code.co_filename:
            return None
        if event == "line" and next(lines) == step:
            sent.append(step)
            signal.raise_signal(signal.SIGINT)
        return trace

    handler, tracer = signal.signal(signal.SIGINT, signal.default_int_handler), sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    except KeyboardInterrupt:
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        return True
    finally:
        sys.settrace(tracer)
        signal.signal(signal.SIGINT, handler)
    assert not sent
    return False


def test_ctrl_c_at_any_line_of_offload_leaves_the_model_whole(model, torch_device):
    def work():  # Some parameters stay on the device, and some do not.
        with offload(model, "40kB", device=torch_device):
            pass

    before = copy.deepcopy(model)
    for step in itertools.count(0, STRIDE):
        if not interrupted(work, step):
            break
        assert_same_state(model, before)
    assert step > 100 and torch.is_grad_enabled()


def test_ctrl_c_at_any_line_of_load_model_loads_all_or_nothing(model, path, torch_device):
    for step in itertools.count(0, STRIDE):
        other = layers("meta")
        if not interrupted(lambda other=other: load_model(other, path, device=torch_device), step):
            break
        if not all(each.is_meta for each in other.state_dict().values()):
            assert_same_state(other, model)
    assert step > 100


def test_wake_mends_any_interrupted_sleep_or_wake(torch_gpu):
    model = layers(torch_gpu)
    before = copy.deepcopy(model)
    for step in itertools.count(0, STRIDE):
        if not interrupted(lambda: (sleep(model), wake(model)), step):
            break
        assert len({each.device for each in model.state_dict().values()}) == 1
        wake(model)
        assert_same_state(model, before)
    assert step > 100


def test_what_an_offloaded_model_cannot_do_is_refused(model, torch_device, budget, path):
    before = copy.deepcopy(model)
    with offload(model, budget, device=torch_device):
        for each in model.parameters():
            with pytest.raises(RuntimeError, match="cannot get other data"):
                each.data = torch.zeros_like(each)
        with pytest.raises(RuntimeError, match="another dtype"):
            model.half()
        with pytest.raises(RuntimeError, match="after the with block"):
            seam.save_safetensors(model.state_dict(), path)
        with pytest.raises(RuntimeError, match="after the with block"):
            torch.save(model.state_dict(), io.BytesIO())
        for call in [sleep, wake, lambda m: load_model(m, path), lambda m: offload(m, budget)]:
            with pytest.raises(TypeError, match="leave the .* block first"), call(model):
                pass
        model.float().to(torch_device)
    assert_same_state(model, before)


def test_a_refused_conversion_leaves_the_buffers_before_the_first_weight(torch_device, budget):
    model = nn.Sequential(nn.BatchNorm1d(64, affine=False), layers("cpu")).to(torch_device).eval()
    model[0].running_mean.fill_(1 / 3)
    before = copy.deepcopy(model)
    with offload(model, budget, device=torch_device):
        for convert in [model.half, model.double, lambda: model.to_empty(device=torch_device)]:
            with pytest.raises(RuntimeError, match="another dtype"):
                convert()
            assert torch.equal(model[0].running_mean, before[0].running_mean)
    assert_same_state(model, before)
    assert all(each.dtype == torch.half for each in copy.deepcopy(model).half().parameters())


def test_assignments_under_offload_are_kept(model, torch_device, budget):
    def change(each):
        each[0].bias.data += 1
        each[0].weight = nn.Parameter(torch.ones(64, 64, device=torch_device))
        each[1].bias = nn.Parameter(each[2].weight.data[3])
        each[2].bias = each[0].bias
        each[2].weight.requires_grad_(False)
        each[1].weight = None

    other = copy.deepcopy(model).cpu()
    with offload(other, budget, device=torch_device):
        change(other), change(model)
    assert_same_state(other, model.cpu())
    assert other[2].bias is other[0].bias and not other[2].weight.requires_grad


@pytest.mark.parametrize("home", ["meta", "cpu"])
@torch.no_grad()
def test_no_change_to_a_checkpoints_tensor_is_lost(model, path, torch_device, budget, home):
    other, x = layers(home), torch.randn(4, 64, device=torch_device)
    with offload(other, budget, path, device=torch_device):
        for each in other.parameters():
            with pytest.raises(RuntimeError, match="offload without a checkpoint"):
                each.data.zero_()
        assert torch.equal(other(x), model(x))
    assert {each.device.type for each in other.state_dict().values()} == {home}
    with offload(other, budget, path, device=torch_device):
        assert torch.equal(other.train()(x), model.train()(x))
    assert all(map(torch.equal, other.buffers(), model.cpu().buffers()))


def test_a_checkpoint_that_is_closed_under_offload_is_named(path, torch_device, budget):
    other, checkpoint = layers("meta"), seam.open(path)
    with offload(other, budget, checkpoint, device=torch_device):
        checkpoint.close()
        with pytest.raises(ValueError, match="keep it open"):
            other(torch.ones(1, 64, device=torch_device))


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_an_optimizer_and_hooks_from_the_meta_device_work(model, path, torch_device, mode):
    other, calls = layers("meta"), []
    other[0].weight.register_hook(calls.append)
    other[0].bias.register_post_accumulate_grad_hook(calls.append)
    optimizers = [torch.optim.SGD(each.parameters(), 1) for each in (model, other)]
    derived = other[0].weight * other[2].weight
    with mode():
        load_model(other, path, device=torch_device)
    for each, optimizer in zip((model, other), optimizers, strict=True):
        each(torch.ones(2, 64, device=torch_device)).sum().backward()
        optimizer.step()
    assert_same_state(other, model)
    assert len(calls) == 2 and derived.is_meta


@pytest.mark.parametrize("prefix", ["_orig_mod", "module"])
def test_a_wrappers_prefix_is_explained(model, path, prefix):
    wrapped = nn.ModuleDict({prefix: model})
    with pytest.raises(ValueError, match="pass the inner model"):
        load_model(wrapped, path)
    seam.save_safetensors(wrapped.state_dict(), path)
    with pytest.raises(ValueError, match="save the inner model"):
        load_model(model, path)


@pytest.mark.parametrize("wrong, error", [("lots", ValueError), (0.5, TypeError), (0, ValueError)])
def test_a_wrong_budget_is_named(wrong, error):
    with pytest.raises(error, match="the budget is .*'5GB'"), offload(layers("cpu"), wrong):
        pass


def test_a_stored_tensor_says_how_to_read_it(path):
    stored = seam.open(path)["0.bias"]
    with pytest.raises(BufferError, match=r"\.to\(device\)"):
        torch.from_dlpack(stored)
    with pytest.raises(TypeError, match=r"source_index .*\.to\(device\)"):
        seam.copy(torch.ones(64), torch.ones(64), source_index=stored)
