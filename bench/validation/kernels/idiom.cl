/* Ways of writing kernels that are common in real programs. All are in the fitting set. */

#ifdef __CUDACC__
#define TABLE __constant__
#else
#define TABLE __constant
#endif

TABLE float taps[16] = {1, 2, 3, 4, 5, 6, 7, 8, 8, 7, 6, 5, 4, 3, 2, 1};

/* Each group has 256 threads. */
FUNCTION float group_sum(float value, LOCAL_BUFFER(float) partial) {
    int t = get_local_id(0);
#ifdef __CUDACC__
    for (int apart = 16; apart; apart /= 2)
        value += __shfl_xor_sync(~0u, value, apart);
    if (t % 32 == 0)
        partial[t / 32] = value;
    __syncthreads();
    value = partial[t % 8];
    for (int apart = 4; apart; apart /= 2)
        value += __shfl_xor_sync(~0u, value, apart);
#else
    partial[t] = value;
    for (int span = 128; span; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < span)
            partial[t] += partial[t + span];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = partial[0];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

__kernel void softmax_rows(__global const float *in, __global float *out, int width,
                           LOCAL_BUFFER(float) partial) {
    int first = get_group_id(0) * width;
    float sum = 0;
    for (int x = get_local_id(0); x < width; x += 256)
        sum += exp(in[first + x]);
    sum = group_sum(sum, partial);
    for (int x = get_local_id(0); x < width; x += 256)
        out[first + x] = exp(in[first + x]) / sum;
}

__kernel void dot_product(__global const float *a, __global const float *b, __global float *sums,
                          int n, LOCAL_BUFFER(float) partial) {
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    sum = group_sum(sum, partial);
    if (get_local_id(0) == 0)
        sums[get_group_id(0)] = sum;
}

__kernel void filter_by_table(__global const float *restrict in, __global float *restrict out,
                              int width, int varied) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum += taps[(k + i * varied) % 16] * in[i + k];
    out[i] = sum;
}

/* A three-dimensional stencil over a one-dimensional range. */
__kernel void flat_stencil(__global const float *in, __global float *out, int n) {
    int i = get_global_id(0), x = i % n, y = i / n % n, z = i / (n * n);
    if (z >= n)
        return;
    float sum = -6 * in[i];
    sum += x > 0 ? in[i - 1] : 0;
    sum += x < n - 1 ? in[i + 1] : 0;
    sum += y > 0 ? in[i - n] : 0;
    sum += y < n - 1 ? in[i + n] : 0;
    sum += z > 0 ? in[i - n * n] : 0;
    sum += z < n - 1 ? in[i + n * n] : 0;
    out[i] = sum;
}

__kernel void flat_product(__global const float *a, __global const float *b, __global float *c,
                           int n) {
    int i = get_global_id(0), row = i / n, column = i % n;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[i] = sum;
}

__kernel void flat_transpose(__global const float *in, __global float *out, int n) {
    int i = get_global_id(0);
    out[i] = in[i % n * n + i / n];
}

/* The addresses are scattered, but come from arithmetic, not from memory. */
__kernel void hashed_reads(__global const float *table, __global float *out, int mask, int reads) {
    uint state = get_global_id(0) * 2654435761u;
    float sum = 0;
    for (int k = 0; k < reads; k++) {
        state = (state ^ state >> 15) * 2246822519u + 1;
        sum += table[state >> 4 & mask];
    }
    out[get_global_id(0)] = sum;
}

__kernel void hashed_counts(__global uint *bins, int mask) {
    uint state = get_global_id(0) * 2654435761u;
    atomic_inc(&bins[(state ^ state >> 15) * 2246822519u >> 4 & mask]);
}

__kernel void permuted_copy(__global const float *in, __global float *out, int factor, int mask) {
    uint i = get_global_id(0);
    out[i] = in[i * factor & mask];
}

__kernel void wrapped_stride(__global const float *in, __global float *out, int stride, int n) {
    ulong i = get_global_id(0);
    out[i] = in[i * stride % n];
}

__kernel void butterflies(__global float2 *data, int span) {
    int i = get_global_id(0), low = i / span * 2 * span + i % span;
    float angle = -3.14159265f * (i % span) / span, c = cos(angle), s = sin(angle);
    float2 a = data[low], b = data[low + span], sum = a;
    sum.x = 0.5f * (a.x + c * b.x - s * b.y);
    sum.y = 0.5f * (a.y + s * b.x + c * b.y);
    a.x -= sum.x;
    a.y -= sum.y;
    data[low] = sum;
    data[low + span] = a;
}

__kernel void clamped_blur(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
    out[y * n + x] = sum / 25;
}

__kernel void stream_cells(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float f[9], density = 0;
    for (int k = 0; k < 9; k++) {
        f[k] = in[(k * n + (y + n - 1 + k / 3) % n) * n + (x + n - 1 + k % 3) % n];
        density += f[k];
    }
    for (int k = 0; k < 9; k++)
        out[(k * n + y) * n + x] = f[k] + 0.6f * (density / 9 - f[k]);
}

__kernel void relax_paths(__global float *distances, int k, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    distances[y * n + x] = fmin(distances[y * n + x], distances[y * n + k] + distances[k * n + x]);
}

__kernel void rows_by_warp(__global const int *starts, __global const int *columns,
                           __global const float *values, __global const float *x,
                           __global float *partial) {
    int row = get_global_id(0) / 32;
    float sum = 0;
    for (int k = starts[row] + get_local_id(0) % 32; k < starts[row + 1]; k += 32)
        sum += values[k] * x[columns[k]];
    partial[get_global_id(0)] = sum;
}

__kernel void expand_frontier(__global const int *levels, __global const int *edges,
                              __global const int *seen, __global int *next, int degree) {
    int i = get_global_id(0);
    if (levels[i] == 0)
        for (int k = 0; k < degree; k++) {
            int other = edges[i * degree + k];
            if (seen[other] == 0)
                next[other] = 1;
        }
}

__kernel void one_field(__global const float *records, __global float *out, int fields) {
    int i = get_global_id(0);
    float x = records[i * fields], y = records[i * fields + 1], z = records[i * fields + 2];
    out[i] = sqrt(x * x + y * y + z * z);
}

__kernel void eight_chains(__global float *out, int turns) {
    float v[8];
    for (int k = 0; k < 8; k++)
        v[k] = get_global_id(0) + k;
    for (int turn = 0; turn < turns; turn++)
        for (int k = 0; k < 8; k++)
            v[k] = v[k] * 0.999f + 0.5f;
    out[get_global_id(0)] = v[0] + v[1] + v[2] + v[3] + v[4] + v[5] + v[6] + v[7];
}

__kernel void double_chain(__global double *out, int turns) {
    double x = get_global_id(0);
    for (int turn = 0; turn < turns; turn++)
        x = x * 0.999 + 0.5;
    out[get_global_id(0)] = x;
}

__kernel void mixed_functions(__global const float *in, __global float *out, int turns) {
    float x = in[get_global_id(0)];
    for (int turn = 0; turn < turns; turn++)
        x = sin(x) * cos(x) + exp(-x * x) + log(1 + x * x) * 0.1f;
    out[get_global_id(0)] = x;
}

__kernel void branch_by_lane(__global const float *in, __global float *out, int turns) {
    int i = get_global_id(0);
    float x = in[i];
    for (int turn = 0; turn < turns; turn++)
        if ((i + turn) % 4 == 0)
            x = sqrt(x + 2);
        else if ((i + turn) % 4 == 1)
            x = exp(-x);
        else if ((i + turn) % 4 == 2)
            x = x * x * 0.3f + 0.1f;
        else
            x = log(x + 1.5f);
    out[i] = x;
}

__kernel void stride_in_shared(__global float *out, int stride, int turns) {
    __local float cells[4096];
    int t = get_local_id(0);
    for (int k = t; k < 4096; k += get_local_size(0))
        cells[k] = k;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int turn = 0; turn < turns; turn++)
        sum += cells[(t * stride + turn) % 4096];
    out[get_global_id(0)] = sum;
}

/* Most of the grid does nothing. */
__kernel void work_in_front(__global const float *in, __global float *out, int busy, int turns) {
    int i = get_global_id(0);
    float x = in[i];
    for (int turn = 0; turn < (i < busy ? turns : 0); turn++)
        x = x * 0.999f + 0.5f;
    out[i] = x;
}

__kernel void covariances(__global const float *data, __global float *out, int rows, int n) {
    int a = get_global_id(0);
    for (int b = a; b < n; b++) {
        float sum = 0;
        for (int row = 0; row < rows; row++)
            sum += data[row * n + a] * data[row * n + b];
        out[a * n + b] = sum;
    }
}
