/* Comes before every kernel file. The kernels are OpenCL C; for nvcc, this spells them in CUDA. */
#ifndef __CUDACC__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define FUNCTION static inline
#define LOCAL_BUFFER(Type) __local Type *

/* OpenCL 1.2 has no floating-point atomics: this is the usual stand-in. */
FUNCTION void atomic_add_float(volatile __global float *sum, float value) {
    uint seen = as_uint(*sum), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((volatile __global uint *)sum, expected,
                              as_uint(as_float(expected) + value));
    } while (seen != expected);
}

#else

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long ulong;

/* Stands for the block's dynamic shared memory, in the place of a __local parameter. */
template <typename Type> struct LocalBuffer {
    __device__ Type &operator[](int index) const {
        extern __shared__ __align__(16) uchar dynamic_shared[];
        return reinterpret_cast<Type *>(dynamic_shared)[index];
    }
};

#define FUNCTION static __device__ inline
#define LOCAL_BUFFER(Type) LocalBuffer<Type>
#define __kernel extern "C" __global__
#define __global
#define __constant const
#define __local __shared__
#define restrict __restrict__

#define AXIS(vector, axis) ((axis) == 0 ? vector.x : (axis) == 1 ? vector.y : vector.z)
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_local_size(axis) AXIS(blockDim, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_size(axis) (AXIS(gridDim, axis) * get_local_size(axis))
#define barrier(flags) __syncthreads()

#define atomic_add atomicAdd
#define atomic_add_float atomicAdd
#define atomic_inc(counter) atomicAdd(counter, 1)
#define atomic_max atomicMax
#define atomic_min atomicMin
#define clamp(x, low, high) min(max(x, low), high)
#define popcount __popc
#define rotate(x, bits) __funnelshift_l(x, x, bits)
#define native_cos __cosf
#define native_exp __expf
#define native_sin __sinf

#endif
