"""Fixtures for the tests that use PyTorch. They import it late, so that the other tests run without it."""

import pytest


@pytest.fixture
def gpu():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.device("cuda", 0)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture
def selector():
    import torch
    from capi import Selector

    torch.manual_seed(0)
    return Selector()
