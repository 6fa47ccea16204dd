"""Makes CUDA kernels ordinary code in stock gdb. `warpcheck debug` has gdb run start.py."""
