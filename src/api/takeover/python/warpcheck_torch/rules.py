"""What ATen's schemas and tags do not say about its operators. Names are without overloads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their CUDA kernels launch nothing. Nor do those of views.
NATIVE = names("""
    empty empty_strided _efficientzerotensor record_stream is_set_to _fused_sdp_choice
    _use_cudnn_ctc_loss _use_miopen_ctc_loss
""")
# Composites that choose among kernels by device, without the dispatcher.
COMPOSITES = ["convolution", "_convolution", "convolution_backward"]

# These never read what they overwrite.
OVERWRITING = names("""
    fill_ zero_ copy_ uniform_ normal_ bernoulli_ random_ exponential_ cauchy_ geometric_
    log_normal_ _foreach_zero_ _foreach_copy_
""")
# An index or a mask chooses which elements of the first argument are used.
INDEXING = names("""
    index index_select gather take _index_put_impl_ put_ index_add_ index_copy_ index_fill_
    index_reduce_ scatter_ scatter_add_ scatter_reduce_ masked_fill_ masked_scatter_ masked_select
    embedding_renorm_ _embedding_bag _embedding_bag_forward_only
""")
UNDECLARED_WRITES = {"native_batch_norm": ("running_mean", "running_var")}

# In half precision, their CPU kernels are slow, or differ from CUDA's in the types that they take
# and give.
PRODUCTS = names("""
    mm bmm addmm addmm_ baddbmm baddbmm_ addbmm addbmm_ addmv addmv_ dot vdot _addmm_activation
    convolution _convolution convolution_backward
""")
WIDENED = PRODUCTS | names("""
    native_layer_norm native_layer_norm_backward native_batch_norm native_batch_norm_backward
    _native_batch_norm_legit _batch_norm_with_update batch_norm_backward native_group_norm
    native_group_norm_backward _fused_rms_norm _weight_norm_interface
    _weight_norm_interface_backward _fft_c2c _fft_r2c _fft_c2r
""")
# Their CUDA kernels give other strides, which compiled code relies on.
OTHER_STRIDES = names("_linalg_svd linalg_eig")


def operator_named(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def operators_with_kernels() -> Iterator[Any]:
    registered = torch._C._dispatch_get_registrations_for_dispatch_key("CUDA")
    own = [name.removeprefix("aten::") for name in registered if name.startswith("aten::")]
    for name in own + COMPOSITES:
        op = operator_named(name)
        if not (op._opname in NATIVE or op.is_view or torch.Tag.inplace_view in op.tags):
            yield op


def has_cpu_kernel(op: Any) -> bool:
    return bool(torch._C._dispatch_has_computed_kernel_for_dispatch_key(op.name(), "CPU"))
