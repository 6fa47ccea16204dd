"""PyTorch's operators on odd sizes, which tempt libraries to read ahead: `odd_sizes.py FAMILY`."""

import os
import sys

import torch
import torch.nn.functional as F

HALVES = [torch.float16, torch.bfloat16]
TYPES = [*HALVES, torch.float32]


def tensor(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda").to(dtype).requires_grad_()


def train(result):
    result.float().abs().sum().backward()


def products():
    for dtype in [*TYPES, torch.float64]:
        for m, n, k in [
            (1, 1, 1),
            (3, 5, 7),
            (1, 333, 77),
            (129, 257, 65),
            (1001, 3, 515),
            (136, 72, 1048),
        ]:
            train(tensor(m, k, dtype=dtype) @ tensor(k, n, dtype=dtype))
            train(
                F.linear(
                    tensor(m, k, dtype=dtype), tensor(n, k, dtype=dtype), tensor(n, dtype=dtype)
                )
            )
            train(tensor(3, m, k, dtype=dtype) @ tensor(3, k, n, dtype=dtype))
            train(tensor(m, k, dtype=dtype) @ tensor(k, dtype=dtype))


def convolutions():
    for dtype in [torch.float16, torch.float32]:
        for batch, inputs, outputs, size, window, stride, groups in [
            (1, 3, 5, 17, 3, 1, 1),
            (3, 7, 13, 29, 5, 2, 1),
            (2, 24, 40, 15, 3, 1, 1),
            (5, 9, 9, 31, 3, 1, 9),
        ]:
            for layout in [torch.contiguous_format, torch.channels_last]:
                image = tensor(batch, inputs, size, size + 2, dtype=dtype).to(memory_format=layout)
                weight = tensor(outputs, inputs // groups, window, window, dtype=dtype)
                out = F.conv2d(image, weight, stride=stride, padding=1, groups=groups)
                scale = tensor(outputs)
                train(F.max_pool2d(F.batch_norm(out, None, None, scale, scale, True), 2))
        train(F.conv1d(tensor(3, 5, 101, dtype=dtype), tensor(7, 5, 3, dtype=dtype)))
        train(
            F.conv_transpose3d(
                tensor(1, 3, 5, 7, 9, dtype=dtype), tensor(3, 5, 3, 3, 3, dtype=dtype)
            )
        )
        train(torch.nn.LSTM(7, 13, 2).to("cuda", dtype)(tensor(5, 3, 7, dtype=dtype))[0])


def attention():
    from torch.nn.attention import SDPBackend, sdpa_kernel

    backends = [
        SDPBackend.CUDNN_ATTENTION,
        SDPBackend.FLASH_ATTENTION,
        SDPBackend.EFFICIENT_ATTENTION,
    ]
    for backend in backends:
        for dtype in [torch.float16, torch.float32]:
            for length, width in [(77, 64), (257, 40), (3, 128)]:
                q, k, v = (tensor(1, 3, length, width, dtype=dtype) for _ in range(3))
                with sdpa_kernel([backend, SDPBackend.MATH], set_priority=True):
                    train(F.scaled_dot_product_attention(q, k, v, is_causal=length > 100))
    for dtype in TYPES:
        x = tensor(5, 33, 77, dtype=dtype)
        train(F.softmax(F.layer_norm(F.dropout(x), [77]), -1))


def transforms():
    for size in [1, 7, 97, 1001, 4099]:
        for dtype in [torch.float32, torch.float64]:
            torch.fft.irfft(torch.fft.rfft(tensor(3, size + 1, dtype=dtype)))
            torch.fft.ifft2(torch.fft.fft2(tensor(5, size, dtype=dtype)))
    torch.fft.rfft(tensor(3, 256, dtype=torch.float16))


def solvers():
    for size in [1, 5, 33, 131]:
        for batch in [(), (3,)]:
            a = tensor(*batch, size, size).detach()
            positive = a @ a.mT + torch.eye(size, device="cuda")
            torch.linalg.solve(positive, a)
            for solver in ["inv", "cholesky", "qr", "eigh", "svd", "det"]:
                getattr(torch.linalg, solver)(positive)
            torch.linalg.solve_triangular(positive, a, upper=True)


def sorts():
    for dtype in [torch.float16, torch.float32]:
        for shape in [(1,), (37,), (4099,), (100003,), (7, 333), (3, 5001)]:
            x = tensor(*shape, dtype=dtype).detach()
            x.sort(), x.topk(1), x.unique(), x.cumsum(-1), x.median(), x.nonzero(), x[x > 0]
            torch.cat([x, x[..., 1:]], -1), x.sum(0), x.argmax(), x.flip(0), x.to(torch.int8) * 3
    torch.randperm(1001, device="cuda")
    torch.sparse.mm(tensor(33, 17).detach().relu().to_sparse_csr(), tensor(17, 5).detach())
    train(F.embedding(torch.randint(0, 77, (5, 1001), device="cuda"), tensor(77, 13)))


def collectives():
    torch.distributed.init_process_group(
        "nccl", device_id=torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    )
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(33, 7).cuda())
    train(model(tensor(5, 33)))
    x = tensor(1001).detach()
    torch.distributed.all_reduce(x, torch.distributed.ReduceOp.AVG)
    torch.distributed.all_gather([torch.empty_like(x)], x)
    torch.distributed.destroy_process_group()


def receive(shared):
    shared.add_(1)
    torch.cuda.synchronize()


def sharing():
    shared = torch.zeros(1001, device="cuda")
    child = torch.multiprocessing.get_context("spawn").Process(target=receive, args=(shared,))
    child.start()
    child.join()
    assert shared.sum().item() == 1001


def profiling():
    train(tensor(33))
    with torch.profiler.profile() as profile:
        train(tensor(33))
        torch.cuda.synchronize()
    assert any(event.device_type.name == "CUDA" for event in profile.events())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    torch.cuda.synchronize()
    print("ok")
