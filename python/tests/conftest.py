import os

import pytest
import seam


def skip_unless_expected(policy, reason):
    """SEAM_EXPECT lists what must work on this machine."""
    if policy in os.environ.get("SEAM_EXPECT", "").split(","):
        pytest.fail(f"{policy} is in SEAM_EXPECT but is not usable: {reason}")
    pytest.skip(f"{policy}: {reason}")


@pytest.fixture
def gpu():
    try:
        seam.info("cuda:0")
    except seam.Unsupported as refusal:
        skip_unless_expected("cuda_device", refusal)
    return "cuda:0"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def torch_gpu(gpu):
    if not pytest.importorskip("torch").cuda.is_available():
        skip_unless_expected("cuda_device", "PyTorch finds no GPU")
    return gpu


@pytest.fixture(params=["cpu", "cuda"])
def torch_device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("torch_gpu")
