"""A captured expression whose temporary is dropped before the graph runs."""

import cupy

with cupy.cuda.Stream(non_blocking=True) as stream:
    x = cupy.ones(100)
    stream.begin_capture()
    y = x * 3 + 1
    stream.end_capture().launch()
    assert y[0] == 4
print("ok")
