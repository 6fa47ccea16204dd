"""Uses the driver API: `driver_user.py text|file|linker|unchecked [fork|exec|kill|stop]`, or
`driver_user.py skipping INSTRUCTION`."""

import ctypes
import os
import signal
import sys
import tempfile
from ctypes import byref, c_size_t, c_uint64, c_void_p

HEADING = ".version 7.0\n.target sm_75\n.address_size 64\n" + '.file 1 "fill.cu"\n'
BODY = """
    .reg .b32 %r; .reg .b64 %a;
    ld.param.u64 %a, [values]; mov.u32 %r, %tid.x; mad.wide.u32 %a, %r, 4, %a;
    .loc 1 7 0 st.u32 [%a], %r; ret;
"""
FILL = HEADING + ".visible .entry fill(.param .u64 values) {" + BODY + "}"
# The instrumenter does not take a list of call targets.
LISTED = (
    HEADING
    + ".func idle() { ret; }\n"
    + ".visible .entry listed(.param .u64 values) { targets: .calltargets idle;"
    + (BODY + "}")
)

# The instruction is never reached, so that the CPU engine's driver can run the kernel too.
SKIPPING = (
    FILL.replace("7.0", "8.0")
    .replace("sm_75", "sm_90a")
    .replace("ret;", ".reg .pred %p; setp.eq.u32 %p, %r, 99; @%p INSTRUCTION; ret;")
)

environment = dict(os.environ)
cuda = ctypes.CDLL("libcuda.so")
if "OUTER_SOCKET" in os.environ:  # as in runtime.c
    os.environ["WARPCHECK_SOCKET"] = os.environ["OUTER_SOCKET"]
    os.environ["WARPCHECK_CHECKS"] = os.environ["OUTER_CHECKS"]


def load(text, name, way):
    module, function, image = c_void_p(), c_void_p(), text.encode()
    if way == "linker":
        state, image = c_void_p(), c_void_p()
        assert not cuda.cuLinkCreate_v2(0, None, None, byref(state))
        size = c_size_t(len(text) + 1)
        assert not cuda.cuLinkAddData_v2(state, 1, text.encode(), size, b"fill", 0, None, None)
        assert not cuda.cuLinkComplete(state, byref(image), byref(size))
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        if way == "file":
            assert not cuda.cuModuleLoad(byref(module), file.name.encode())
        else:
            assert not cuda.cuModuleLoadData(byref(module), image)
    assert not cuda.cuModuleGetFunction(byref(function), module, name)
    return function


def launch(function, threads):
    size = c_size_t(8)
    packed = (c_size_t * 5)(1, ctypes.addressof(values), 2, ctypes.addressof(size), 0)
    assert not cuda.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, None, None, packed)


context, values, last = c_void_p(), c_uint64(), ctypes.c_int()
assert not cuda.cuInit(0) and not cuda.cuCtxCreate_v2(byref(context), 0, 0)
assert not cuda.cuMemAlloc_v2(byref(values), c_size_t(128))
if sys.argv[1] == "unchecked":
    launch(load(FILL, b"fill", "text"), 1)
    launch(load(LISTED, b"listed", "text"), 32)
elif sys.argv[1] == "skipping":
    launch(load(SKIPPING.replace("INSTRUCTION", sys.argv[2]), b"fill", "text"), 32)
else:
    launch(load(FILL, b"fill", sys.argv[1]), 33)
if sys.argv[2:] == ["stop"]:
    os.kill(os.getpid(), signal.SIGTERM)
assert not cuda.cuMemcpyDtoH_v2(byref(last), c_uint64(values.value + 124), c_size_t(4))
print("ok" if last.value == 31 else "wrong")
sys.stdout.flush()
if sys.argv[2:] == ["fork"] and not os.fork():
    os._exit(cuda.cuMemFree_v2(values) == 0)
elif sys.argv[2:] == ["fork"]:
    print("child", os.wait()[1])
elif sys.argv[2:] == ["exec"]:
    os.execve(sys.executable, [sys.executable, __file__, "text"], environment)
elif sys.argv[2:] == ["kill"]:
    os.kill(os.getpid(), signal.SIGKILL)
