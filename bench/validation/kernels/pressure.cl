/* Each kernel presses on one part of the GPU that the model once knew too little of. All are in
   the fitting set. */

#ifdef __CUDACC__
#define BOUNDED(threads) __launch_bounds__(threads)
#else
#define BOUNDED(threads) __attribute__((reqd_work_group_size(threads, 1, 1)))
#endif

/* More live values than there are registers. */
#define KEEP_LIVE(name, count, threads)                                                            \
    __kernel void BOUNDED(threads)                                                                 \
        name(__global const float *in, __global float *out, int turns) {                           \
        int i = get_global_id(0);                                                                  \
        float v[count], sum = 0;                                                                   \
        _Pragma("unroll") for (int k = 0; k < count; k++) v[k] = in[i + k];                        \
        _Pragma("unroll 1") for (int t = 0; t < turns; t++) {                                      \
            _Pragma("unroll") for (int k = 0; k < count; k++) v[k] =                               \
                v[k] * v[(k + 7) % count] + 0.1f;                                                  \
        }                                                                                          \
        _Pragma("unroll") for (int k = 0; k < count; k++) sum += v[k];                             \
        out[i] = sum;                                                                              \
    }
KEEP_LIVE(live_48, 48, 1024)
KEEP_LIVE(live_72, 72, 1024)
KEEP_LIVE(live_100, 100, 1024)
KEEP_LIVE(live_200, 200, 128)
KEEP_LIVE(live_300, 300, 128)

/* A loop whose body outgrows the instruction caches. */
#define LONG_BODY(name, count)                                                                     \
    __kernel void name(__global float *out, float x, int turns) {                                  \
        float a = get_global_id(0), b = a + 1, c = a + 2, d = a + 3;                               \
        _Pragma("unroll 1") for (int t = 0; t < turns; t++) {                                      \
            _Pragma("unroll") for (int k = 0; k < count; k++) {                                    \
                a = a * x + 1, b = b * x + 2, c = c * x + 3, d = d * x + 4;                        \
            }                                                                                      \
        }                                                                                          \
        out[get_global_id(0)] = a + b + c + d;                                                     \
    }
LONG_BODY(body_1k, 256)
LONG_BODY(body_4k, 1024)

/* Instructions of one or two pipes, in chains that leave latency out of it. */
#define PIPES(name, Type, step)                                                                    \
    __kernel void name(__global Type *out, int seed, int turns) {                                  \
        Type x = get_global_id(0), y = seed + x;                                                   \
        for (int t = 0; t < turns; t++) {                                                          \
            _Pragma("unroll") for (int k = 0; k < 16; k++) { step; }                               \
        }                                                                                          \
        out[get_global_id(0)] = x + y;                                                             \
    }
PIPES(only_multiplies, int, (x = y * x + y, y = x * y + x))
PIPES(narrow_multiplies, int, (x = mul24(y, x) + y, y = mul24(x, y) + x))
PIPES(multiply_and_logic, uint, (x = y * x + y, y = x ^ y))
PIPES(multiply_and_two_logic, uint, (x = y * x + y, y = x >> 3 ^ y))
PIPES(shifts_and_adds, uint, (x += y << 5 ^ y >> 3, y += x << 7 ^ x >> 2))
PIPES(float_and_minimum, float, (x = y * x + y, y = fmin(x, y)))
PIPES(floats_and_select, float, (x = y * x + 1, y = x > 3 ? y * x : x + y))
PIPES(wide_multiplies, ulong, (x = x * y + 1, y ^= x >> 29))

__kernel void walk_chunk(__global const float *in, __global float *out, int length, int pitch) {
    __global const float *row = in + (size_t)get_global_id(0) * pitch;
    float sum = 0;
    for (int k = 0; k < length; k++)
        sum += row[k];
    out[get_global_id(0)] = sum;
}

__kernel void map_chunk(__global const float *in, __global float *out, int length, int pitch) {
    size_t first = (size_t)get_global_id(0) * pitch;
    float carried = 0;
    for (int k = 0; k < length; k++)
        out[first + k] = carried = 0.5f * carried + in[first + k];
}

__kernel void update_chunk(__global float *data, int length, int pitch) {
    size_t first = (size_t)get_global_id(0) * pitch;
    for (int k = 1; k < length; k++)
        data[first + k] = 0.5f * (data[first + k] + data[first + k - 1]);
}

__kernel void walk_column(__global const float *in, __global const float *weights,
                          __global float *out, int rows) {
    int i = get_global_id(0), n = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < rows; k++)
        sum += in[k * n + i] * weights[k];
    out[i] = sum;
}

__kernel void walk_column_twice(__global const float *a, __global const float *b,
                                __global float *out, int rows) {
    int i = get_global_id(0), n = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < rows; k++)
        if (a[k * n + i] > 0.3f)
            sum += sqrt(b[k * n + i]);
    out[i] = sum;
}

__kernel void store_fields(__global float *out, int fields, int written) {
    for (int k = 0; k < written; k++)
        out[(size_t)get_global_id(0) * fields + k] = k;
}

__kernel void store_permuted(__global float *out, int run, int mask) {
    uint i = get_global_id(0), piece = i / run * 2654435761u;
    out[((piece ^ piece >> 15) * run + i % run) & mask] = i;
}

__kernel void store_bytes_apart(__global uchar *out, int apart) {
    for (int k = 0; k < apart; k++)
        out[(size_t)get_global_id(0) * apart + k] = k;
}

/* A private array that is swept in order, by all lanes alike. */
__kernel void sweep_private(__global const float *in, __global float *out, int size, int turns) {
    float table[512], sum = in[get_global_id(0)];
    for (int k = 0; k < size; k++)
        table[k] = sum + k;
    for (int t = 0; t < turns; t++)
        for (int k = 0; k < size; k++)
            table[k] = sum = 0.5f * (sum + table[k]);
    out[get_global_id(0)] = sum;
}

__kernel void read_private(__global const int *in, __global float *out, int size, int turns) {
    float table[512], sum = 0;
    int start = in[get_global_id(0)];
    for (int k = 0; k < size; k++)
        table[k] = start + k;
    for (int t = 0; t < turns; t++)
        sum += table[(start + 5 * t) & (size - 1)];
    out[get_global_id(0)] = sum;
}

__kernel void add_from_leaders(__global const float *in, __global float *sums, int every,
                               int bins) {
    int i = get_global_id(0);
    float value = in[i];
    if (i % every == 0)
        atomic_add_float(&sums[i / every % bins], value);
}

__kernel void add_to_rows(__global const int *rows, __global int *sums, int width) {
    int i = get_global_id(0);
    atomic_add(&sums[rows[i / width] * width + i % width], i);
}

__kernel void count_then_merge(__global const int *in, __global int *counts, int bins, int n) {
    __local int own[4096];
    for (int b = get_local_id(0); b < bins; b += get_local_size(0))
        own[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&own[in[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int b = get_local_id(0); b < bins; b += get_local_size(0))
        atomic_add(&counts[b], own[b]);
}

__kernel void lower_distances(__global const int *targets, __global int *distances, int degree) {
    int i = get_global_id(0);
    for (int k = 0; k < degree; k++)
        atomic_min(&distances[targets[i * degree + k]], i + k);
}

/* Launches that are over in a few microseconds, with one to many dependent trips to memory. */
__kernel void few_trips(__global const int *next, __global int *out, int trips) {
    int at = get_global_id(0);
    for (int k = 0; k < trips; k++)
        at = next[at] + get_local_id(0);
    out[get_global_id(0)] = at;
}

__kernel void wavefront(__global const int *in, __global int *out, int rounds) {
    __local int cells[33][34];
    int t = get_local_id(0), base = get_group_id(0) * 1024;
    for (int row = 0; row < 32; row++)
        cells[row + 1][t + 1] = in[base + row * 32 + t];
    cells[0][t] = cells[t + 1][0] = cells[0][32] = 0;
    for (int step = 0; step < rounds * 64; step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int row = step % 64 - t;
        if (row >= 0 && row < 32)
            cells[row + 1][t + 1] += min(cells[row][t], min(cells[row][t + 1], cells[row + 1][t]));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < 32; row++)
        out[base + row * 32 + t] = cells[row + 1][t + 1];
}
