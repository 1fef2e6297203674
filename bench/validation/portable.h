/* Comes before every kernel file. The kernels are OpenCL C; for nvcc, this spells them in CUDA. */
#ifndef __CUDACC__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define FUNCTION static inline
#define LOCAL_BUFFER(Type) __local Type *
#define FLOAT2(...) (float2)(__VA_ARGS__)
#define FLOAT4(...) (float4)(__VA_ARGS__)

/* OpenCL 1.2 has no floating-point atomics: this is the usual stand-in. */
FUNCTION void atomic_add_float(volatile __global float *sum, float value) {
    uint seen = as_uint(*sum), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((volatile __global uint *)sum, expected,
                              as_uint(as_float(expected) + value));
    } while (seen != expected);
}

/* The sum over a group whose size is a power of two, as each API's programs usually find it. */
FUNCTION float block_sum(float value, __local float *scratch) {
    int t = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[t] = value;
    for (int rest = get_local_size(0) / 2; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < rest)
            scratch[t] += scratch[t + rest];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[0];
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

#define FUNCTION [[maybe_unused]] static __device__ inline
#define LOCAL_BUFFER(Type) LocalBuffer<Type>
#define FLOAT2 make_float2
#define FLOAT4 make_float4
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
#define mul24 __mul24
#define popcount __popc
#define rotate(x, bits) __funnelshift_l(x, x, bits)
#define native_cos __cosf
#define native_exp __expf
#define native_sin __sinf

FUNCTION float warp_sum(float value) {
    for (int apart = 16; apart > 0; apart /= 2)
        value += __shfl_xor_sync(~0u, value, apart);
    return value;
}

FUNCTION float block_sum(float value, float *scratch) {
    int lane = threadIdx.x % 32;
    value = warp_sum(value);
    __syncthreads();
    if (lane == 0)
        scratch[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(lane < blockDim.x / 32 ? scratch[lane] : 0);
}

#endif
