"""Every form, by family."""

import cluster_forms
import forms
import matrix_forms
import tensor_forms
import texture_forms
import warpgroup_forms
from effect_forms import effect_forms
from video_forms import video_forms

FAMILIES = {
    "integer": forms.integer_forms,
    "bit": forms.bit_forms,
    "float": forms.float_forms,
    "approximate": forms.approximate_forms,
    "comparison": forms.comparison_forms,
    "conversion": forms.conversion_forms,
    "packing": forms.packing_forms,
    "warp": forms.warp_forms,
    "atomic": forms.atomic_forms,
    "memory": forms.memory_forms,
    "control": forms.control_forms,
    "effect": effect_forms,
    "video": video_forms,
    "mma": matrix_forms.mma_forms,
    "sparse": matrix_forms.sparse_forms,
    "wmma": matrix_forms.wmma_product_forms,
    "fragment": matrix_forms.wmma_memory_forms,
    "ldmatrix": matrix_forms.matrix_move_forms,
    "packed": forms.packed_forms,
    "doubles": matrix_forms.double_forms,
    "wgmma": warpgroup_forms.product_forms,
    "descriptor": warpgroup_forms.layout_forms,
    "cluster": cluster_forms.cluster_forms,
    "bulk": cluster_forms.bulk_forms,
    "vector": cluster_forms.vector_forms,
    "encoding": tensor_forms.encoding_forms,
    "tensor": tensor_forms.tiled_forms,
    "im2col": tensor_forms.im2col_forms,
    "format": texture_forms.format_forms,
    "addressing": texture_forms.addressing_forms,
    "mipmap": texture_forms.mipmap_forms,
    "query": texture_forms.query_forms,
    "surface": texture_forms.surface_forms,
}
# These are compared with each other, and so are not recorded.
UNRECORDED = {"paired": texture_forms.paired_forms}
