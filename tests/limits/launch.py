"""launch.py FILE.ptx: runs one warp of its kernel `k` through the driver API."""

import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
arguments = (ctypes.c_char_p * 1)(bytes(1 << 16))
sys.exit(
    bool(
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
        or cuda.cuModuleLoad(ctypes.byref(module), sys.argv[1].encode())
        or cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
        or cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, None, arguments, None)
        or cuda.cuCtxSynchronize()
    )
)
