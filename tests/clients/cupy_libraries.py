"""cuBLAS, cuFFT, cuSPARSE and cuRAND as CuPy calls them, in each precision, against NumPy."""

import cupy
import numpy
from cupy import cublas
from cupyx.scipy import sparse

random = numpy.random.default_rng(0)


def compare(function, *shapes, on_device=None):
    for kind in "fdFD":
        parts = [random.normal(size=(2, *shape)) for shape in shapes]
        arrays = [(x + 1j * y if kind.isupper() else x).astype(kind) for x, y in parts]
        wanted = function(numpy, *arrays)
        got = (on_device or function)(cupy, *map(cupy.asarray, arrays))
        numpy.testing.assert_allclose(cupy.asnumpy(got), wanted, atol=1e-4, rtol=1e-4)


compare(lambda xp, a, b: a @ b.T, (5, 7), (3, 7))
compare(lambda xp, a, b: a @ b, (4, 5, 7), (4, 7, 3))
compare(lambda xp, a, b: a @ b, (4, 2, 5, 7), (2, 7, 3))
compare(
    lambda xp, x, y: xp.vdot(x, y),
    (9,),
    (9,),
    on_device=lambda xp, x, y: (cublas.dotc if x.dtype.kind == "c" else cublas.dot)(x, y),
)
compare(lambda xp, x: xp.linalg.norm(x), (9,), on_device=lambda xp, x: cublas.nrm2(x))
compare(
    lambda xp, a, b: 2 * a.conj().T + 3 * b,
    (4, 6),
    (6, 4),
    on_device=lambda xp, a, b: cublas.geam("H", "N", 2, a, 3, b),
)
compare(lambda xp, x: xp.fft.fft(x), (3, 11))
compare(lambda xp, x: xp.fft.ifftn(x), (4, 6, 5))
compare(lambda xp, x: xp.fft.rfft2(x.real), (2, 6, 9))
compare(lambda xp, x: xp.fft.irfft(xp.fft.rfft(x.real), 7), (2, 7))
for layout in sparse.csr_matrix, sparse.csc_matrix:
    dense = numpy.array([[1.0, 0, 2], [0, 3, 0], [4, 0, 5]])
    values, minor = cupy.arange(1.0, 6), cupy.array([0, 2, 1, 0, 2], "i")
    matrix = layout((values, minor, cupy.array([0, 2, 3, 5], "i")))
    dense = dense.T if layout is sparse.csc_matrix else dense
    assert (matrix @ cupy.arange(3.0)).tolist() == (dense @ numpy.arange(3.0)).tolist()
assert abs(cupy.random.RandomState(1).normal(5, 2, 4000).mean() - 5) < 0.2
print("ok")
