"""Ordinary GPU tests. `pytest --warpcheck` runs them with no GPU, and with every check."""

import pytest
import torch
from softmax import softmax


@pytest.mark.parametrize("shape", [(1, 100), (8, 128), (5, 781)])
def test_matches_pytorch(shape):
    x = torch.randn(shape, device="cuda")
    torch.testing.assert_close(softmax(x), x.softmax(1))
