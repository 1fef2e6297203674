/* What only CUDA programs can say. All are in the fitting set. */
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda;
typedef wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> Left;
typedef wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> Right;
typedef wmma::fragment<wmma::accumulator, 16, 16, 16, float> Sum;

__kernel void tensor_direct(const half *a, const half *b, float *c, int n) {
    int row = get_global_id(0) / 32 * 16, column = get_global_id(1) * 16;
    Left left;
    Right right;
    Sum sum;
    wmma::fill_fragment(sum, 0);
    for (int k = 0; k < n; k += 16) {
        wmma::load_matrix_sync(left, a + row * n + k, n);
        wmma::load_matrix_sync(right, b + column * n + k, n);
        wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(c + row * n + column, sum, n, wmma::mem_row_major);
}

__kernel void tensor_staged(const uint4 *a, const uint4 *b, float *c, int pitch, int n) {
    __shared__ __align__(32) half as[64 * 40], bs[64 * 40];
    int t = threadIdx.x, top = t / 64 * 32, side = t / 32 % 2 * 32;
    Sum sums[2][2];
    for (int i = 0; i < 4; i++)
        wmma::fill_fragment(sums[i / 2][i % 2], 0);
    for (int k0 = 0; k0 < n; k0 += 32) {
        for (int i = t; i < 256; i += 128) {
            ((uint4 *)as)[i / 4 * pitch / 8 + i % 4] =
                a[((blockIdx.y * 64 + i / 4) * n + k0) / 8 + i % 4];
            ((uint4 *)bs)[i / 4 * pitch / 8 + i % 4] =
                b[((blockIdx.x * 64 + i / 4) * n + k0) / 8 + i % 4];
        }
        __syncthreads();
        for (int k = 0; k < 32; k += 16) {
            Left left[2];
            Right right[2];
            for (int i = 0; i < 2; i++) {
                wmma::load_matrix_sync(left[i], as + (top + 16 * i) * pitch + k, pitch);
                wmma::load_matrix_sync(right[i], bs + (side + 16 * i) * pitch + k, pitch);
            }
            for (int i = 0; i < 4; i++)
                wmma::mma_sync(sums[i / 2][i % 2], left[i / 2], right[i % 2], sums[i / 2][i % 2]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * 64 + top) * n + blockIdx.x * 64 + side;
    for (int i = 0; i < 4; i++)
        wmma::store_matrix_sync(c + i / 2 * 16 * n + i % 2 * 16, sums[i / 2][i % 2], n,
                                wmma::mem_row_major);
}

__kernel void tensor_chain(const half *a, float *c, int turns) {
    Left left;
    Right right;
    Sum sum;
    wmma::fill_fragment(sum, 0);
    wmma::load_matrix_sync(left, a, 16);
    wmma::load_matrix_sync(right, a + 256, 16);
    for (int t = 0; t < turns; t++)
        wmma::mma_sync(sum, left, right, sum);
    wmma::store_matrix_sync(c + get_global_id(0) / 32 * 256, sum, 16, wmma::mem_row_major);
}

__kernel void half_polynomial(const half2 *in, half2 *out, int degree) {
    half2 x = in[get_global_id(0)], sum = x;
    for (int k = 0; k < degree; k++)
        sum = __hfma2(sum, x, x);
    out[get_global_id(0)] = sum;
}

__kernel void half_silu(const half *gate, const half *up, half *out) {
    float x = __half2float(gate[get_global_id(0)]);
    out[get_global_id(0)] = __float2half(x / (1 + __expf(-x)) * __half2float(up[get_global_id(0)]));
}

__kernel void pipelined_sum(const float4 *in, float *out, int tiles, int work) {
    __shared__ float4 staged[2][256];
    int t = threadIdx.x;
    in += (size_t)blockIdx.x * tiles * 256 + t;
    float sum = 0;
    __pipeline_memcpy_async(&staged[0][t], in, 16);
    __pipeline_commit();
    for (int tile = 0; tile < tiles; tile++) {
        if (tile + 1 < tiles)
            __pipeline_memcpy_async(&staged[~tile & 1][t], in + (tile + 1) * 256, 16);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int k = 0; k < work; k++)
            sum += ((float *)staged[tile & 1])[(t + 33 * k) % 1024];
        __syncthreads();
    }
    out[get_global_id(0)] = sum;
}

__kernel void warp_scan(const int *in, int *out, int turns) {
    int value = in[get_global_id(0)], lane = threadIdx.x % 32;
    for (int t = 0; t < turns; t++)
        for (int apart = 1; apart < 32; apart *= 2) {
            int other = __shfl_up_sync(~0u, value, apart);
            value += lane >= apart ? other : 0;
        }
    out[get_global_id(0)] = value;
}

__kernel void warp_filter(const float *in, float *out, int *count, float share) {
    float value = in[get_global_id(0)];
    uint kept = __ballot_sync(~0u, value < share), lane = threadIdx.x % 32;
    int first = lane == 0 && kept ? atomicAdd(count, __popc(kept)) : 0;
    first = __shfl_sync(~0u, first, 0);
    if (value < share)
        out[first + __popc(kept & ((1u << lane) - 1))] = value;
}

__kernel void warp_total(const float *in, float *total, int n) {
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += __ldg(in + i);
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

__kernel void byte_product(const int *a, const int *b, int *c, int words, int n) {
    int x = get_global_id(0), y = get_global_id(1), sum = 0;
    for (int k = 0; k < words; k++)
        sum = __dp4a(a[y * words + k], b[k * n + x], sum);
    c[y * n + x] = sum;
}

__kernel void volatile_finish(const float *in, float *out) {
    __shared__ float data[256];
    int t = threadIdx.x;
    data[t] = in[blockIdx.x * 512 + t] + in[blockIdx.x * 512 + 256 + t];
    for (int rest = 128; rest > 32; rest /= 2) {
        __syncthreads();
        if (t < rest)
            data[t] += data[t + rest];
    }
    __syncthreads();
    volatile float *seen = data;
    for (int rest = 32; t < 32 && rest > 0; rest /= 2) {
        float other = seen[t + rest];
        __syncwarp();
        seen[t] += other;
        __syncwarp();
    }
    if (t == 0)
        out[blockIdx.x] = data[0];
}
