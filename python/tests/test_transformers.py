"""Real models give the same bits as safetensors, and the same outputs as transformers.

SEAM_TEST_MODELS lists them, with commas between: folders, or names on Hugging Face.
"""

import os
from pathlib import Path

import pytest
import seam

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
transformers = pytest.importorskip("transformers", reason="transformers is not installed")

from huggingface_hub import snapshot_download  # noqa: E402
from safetensors.torch import load_file  # noqa: E402
from seam.torch import load_model, offload, sleep, wake  # noqa: E402

REAL = [name for name in os.environ.get("SEAM_TEST_MODELS", "").split(",") if name]
HEADS = {"llama": "AutoModelForCausalLM", "gpt2": "AutoModelForCausalLM"}
HEADS |= {"t5": "AutoModelForSeq2SeqLM"}


@pytest.fixture(scope="module", params=["random Llama", *(REAL or [None])])
def folder(request, tmp_path_factory):
    if request.param is None:
        pytest.skip("SEAM_TEST_MODELS names no real model")
    if request.param == "random Llama":
        sizes = {"hidden_size": 256, "intermediate_size": 704, "vocab_size": 1000}
        config = transformers.LlamaConfig(num_hidden_layers=6, tie_word_embeddings=True, **sizes)
        made = tmp_path_factory.mktemp("llama")
        transformers.LlamaForCausalLM(config).bfloat16().save_pretrained(made, max_shard_size="3MB")
        return made
    if os.path.isdir(request.param):
        return Path(request.param)
    return Path(
        snapshot_download(request.param, allow_patterns=["config.json", "model.safetensors"])
    )


def kind_of(folder):
    model_type = transformers.AutoConfig.from_pretrained(folder).model_type
    return getattr(transformers, HEADS.get(model_type, "AutoModel"))


@pytest.fixture
def reference(folder, torch_device):
    return kind_of(folder).from_pretrained(folder).to(torch_device)


@pytest.fixture
def empty(folder, reference):
    with torch.device("meta"):
        return kind_of(folder).from_config(reference.config, dtype=reference.dtype).eval()


@torch.no_grad()
def output_of(model):
    tokens = torch.arange(5, 37, device=model.device).view(2, 16)
    extra = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    return model(tokens, **extra)[0]


def test_the_tensors_have_the_same_bits(folder, torch_device):
    ours, theirs = seam.load_safetensors(folder, torch_device), {}
    for file in folder.glob("*.safetensors"):
        theirs |= load_file(file, torch_device)
    assert ours.keys() == theirs.keys()
    for name, tensor in theirs.items():
        assert torch.equal(
            torch.from_dlpack(ours[name]).view(torch.uint8), tensor.view(torch.uint8)
        )


def test_a_loaded_model_gives_equal_outputs(folder, reference, empty, torch_device):
    missing, unexpected = load_model(empty, folder, device=torch_device, strict=False)
    assert not missing and all(name.startswith("cls.") for name in unexpected)  # BERT's head.
    assert torch.equal(output_of(empty), output_of(reference))
    sleep(empty), wake(empty)
    assert torch.equal(output_of(empty), output_of(reference))


def test_an_offloaded_model_gives_equal_outputs(folder, reference, empty, torch_device):
    sizes = [each.nbytes for each in reference.parameters()]
    budget, expected = max(sum(sizes) // 4, max(sizes) + (1 << 20)), output_of(reference)
    with offload(empty, budget, folder, device=torch_device, strict=False):
        assert torch.equal(output_of(empty), expected)
    with offload(reference, budget, device=torch_device):
        assert torch.equal(output_of(reference), expected)
    assert torch.equal(output_of(reference), expected)


def test_an_offloaded_model_generates_the_same_text(folder, reference, torch_device):
    if not reference.can_generate():
        pytest.skip("this model is only an encoder")
    options = {"inputs": torch.arange(5, 9, device=torch_device)[None], "max_new_tokens": 3}
    expected = reference.generate(**options)
    budget = max(each.nbytes for each in reference.parameters()) + (2 << 20)
    with offload(reference, budget, device=torch_device), torch.inference_mode():
        assert torch.equal(reference.generate(**options), expected)
