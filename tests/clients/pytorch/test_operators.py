"""PyTorch's operators with no GPU, against its own results on the CPU."""

import copy

import pytest
import torch
import torch._inductor.config
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from torch.testing import assert_close

MODELS = {
    "convolution": lambda: nn.Sequential(
        nn.Conv1d(6, 6, 3, padding=1, groups=2), nn.BatchNorm1d(6), nn.ReLU(), nn.MaxPool1d(1)
    ),
    "transformer": lambda: nn.TransformerEncoderLayer(16, 2, 32, 0, batch_first=True),
    "norms": lambda: nn.Sequential(nn.RMSNorm(16), nn.GroupNorm(2, 6), nn.LayerNorm(16)),
    "lstm": lambda: nn.LSTM(16, 16, batch_first=True),
    "gru": lambda: nn.GRU(16, 16, batch_first=True),
}


def train(model, x, optimiser):
    for _ in range(3):
        optimiser.zero_grad()
        y = model(x)
        y = y[0] if isinstance(y, tuple) else y
        loss = cross_entropy(y.flatten(1), torch.arange(4, device=x.device))
        loss.backward()
        optimiser.step()
    return loss.cpu(), {name: value.cpu() for name, value in model.state_dict().items()}


@pytest.mark.parametrize("name", MODELS)
def test_training(name):
    torch.manual_seed(0)
    model, x = MODELS[name](), torch.randn(4, 6, 16)
    twin = copy.deepcopy(model).cuda()
    got = train(twin, x.cuda(), torch.optim.SGD(twin.parameters(), 0.1, 0.9))
    assert_close(
        got, train(model, x, torch.optim.SGD(model.parameters(), 0.1, 0.9)), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_mixed_precision_learns(name, dtype):
    torch.manual_seed(0)
    model, x = MODELS[name]().cuda(), torch.randn(4, 6, 16, device="cuda")
    optimiser = torch.optim.AdamW(model.parameters(), 0.01, fused=True)
    with torch.autocast("cuda", dtype, cache_enabled=False):
        assert train(model, x, optimiser)[0] > train(model, x, optimiser)[0]


@pytest.mark.parametrize("backend", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"])
def test_attention(backend):
    def run(device, dtype):
        torch.manual_seed(0)
        q, k, v = (torch.randn(2, 4, 40, 64).to(device, dtype).requires_grad_() for _ in "qkv")
        out = scaled_dot_product_attention(q, k, v, is_causal=True)
        return [x.cpu().float() for x in (out, *torch.autograd.grad(out.sin().sum(), (q, k, v)))]

    with sdpa_kernel(getattr(SDPBackend, backend)):
        got = run("cuda", torch.float16)
    assert_close(got, run("cpu", torch.float32), atol=0.02, rtol=0.02)


def test_attention_drops_the_same_weights_going_back():
    q = torch.zeros(1, 1, 64, 64, device="cuda", dtype=torch.float16)
    v = torch.eye(64, device="cuda", dtype=torch.float16)[None, None].requires_grad_()
    weights = scaled_dot_product_attention(q, q, v, dropout_p=0.5)
    (gradient,) = torch.autograd.grad(weights, v, v.detach())
    assert 0.4 < (weights == 0).float().mean() < 0.6
    assert_close(gradient, weights.mT)


def test_random_numbers_follow_the_cuda_generator():
    before = torch.get_rng_state()
    torch.cuda.manual_seed(1)
    first, state = torch.randn(9, device="cuda"), torch.cuda.get_rng_state()
    second = torch.randn(9, device="cuda")
    torch.cuda.set_rng_state(state)
    assert torch.equal(second, torch.randn(9, device="cuda")) and not torch.equal(first, second)
    own = torch.Generator("cuda").manual_seed(1)
    assert torch.equal(first, torch.randn(9, device="cuda", generator=own))
    assert torch.equal(before, torch.get_rng_state())


def test_outputs_views_and_defaults():
    with torch.device("cuda"):
        x, out = torch.arange(12.0).view(3, 4), torch.empty(0)
        assert torch.add(x.T, 1, out=out) is out and out[3, 2] == 12
        x[:, ::2].neg_()
        assert x.sum(0).tolist() == [-12, 15, -18, 21] and x.nonzero().shape == (11, 2)
        assert torch.tril_indices(2, 2).is_cuda and (x * 1j).conj().imag[0, 1] == -1
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(4)


def test_a_tensor_is_freed_at_once():
    before = torch.cuda.memory_allocated()
    torch.ones(100, device="cuda").add_(1).exp().sum()
    assert torch.cuda.memory_allocated() == before


def test_unwritten_elements_that_do_not_matter():
    x = torch.empty(4, 8, device="cuda")
    x[:2] = 1
    square = torch.ones(8, 8, device="cuda")
    assert (x @ square + 1)[:2].sum() == 144 and x[[0, 1]].sum() == 16
    assert torch.addmm(x, x[:2].repeat(2, 1), square, beta=0).sum() == 256
    assert torch.where(torch.arange(4, device="cuda")[:, None] < 2, x, 0).sum() == 16
    x[torch.tensor([2, 3], device="cuda")] = 2
    assert x.sum() == 48


def test_pinned_memory_and_the_profiler():
    with torch.profiler.profile():
        assert torch.ones(4).pin_memory().cuda(non_blocking=True).sum() == 4


def test_graph():
    x, graph = torch.ones(8, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y, noise = (x.add_(1) * 2).sum(), torch.rand_like(x)
    graph.replay()
    first = noise.clone()
    graph.replay()
    assert y == 48 and not torch.equal(first, noise)


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(mode):
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.GELU(), nn.Flatten(), nn.Linear(128, 5), nn.Softmax(1)
    )
    twin, x = copy.deepcopy(model).cuda(), torch.randn(2, 3, 6, 6)
    compiled = torch.compile(twin, mode=mode)
    model(x)[0, 0].backward()
    for _ in range(3):
        twin.zero_grad()
        compiled(x.cuda())[0, 0].backward()
        assert_close(twin[0].weight.grad.cpu(), model[0].weight.grad)


@pytest.mark.parametrize(
    ("function", "shape", "is_dynamic"),
    [
        (lambda x: x.double().std(1), (9, 31), True),
        (lambda x: torch.where(x > 0, x @ x[:32], 0).softmax(1), (4096, 32), False),
    ],
)
def test_compiled_rows_that_several_warps_hold(function, shape, is_dynamic):
    x = torch.randn(shape)
    compiled = torch.compile(function, dynamic=is_dynamic)
    assert_close(compiled(x.cuda()).cpu(), function(x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("function", [torch.linalg.svd, torch.linalg.eig])
def test_compiled_factorisations(function):
    x = torch.randn(2, 5, 5)
    assert_close([each.cpu() for each in torch.compile(function)(x.cuda())], list(function(x)))


def test_autotuning_saves_an_output_that_is_not_written_yet():
    model = nn.Sequential(
        nn.GroupNorm(3, 6), nn.SiLU(), nn.AvgPool1d(2), nn.InstanceNorm1d(6, affine=True), nn.Mish()
    )
    x = torch.randn(2, 6, 35, requires_grad=True)
    twin, y = copy.deepcopy(model).cuda(), x.detach().cuda().requires_grad_()
    options = {"triton.cooperative_reductions": True, "triton.force_cooperative_reductions": True}
    with torch._inductor.config.patch(options):
        loss = torch.compile(twin, dynamic=False)(y).square().sum()
        torch.cuda.reset_peak_memory_stats()  # with no room to spare, it saves them on the host
        loss.backward()
    model(x).square().sum().backward()
    assert_close(y.grad.cpu(), x.grad, atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_encoder_with_padding_in_inference():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2).eval()
    x, is_padding = torch.randn(1, 4, 8), torch.tensor([[False, False, False, True]])
    wanted = model(x, src_key_padding_mask=is_padding)
    result = model.cuda()(x.cuda(), src_key_padding_mask=is_padding.cuda())
    assert_close(result.cpu()[:, :3], wanted[:, :3])
