__kernel void logistic_orbit(__global const float *starts, __global float *out, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float x = starts[i];
    for (int step = 0; step < steps; step++)
        x = 3.9f * x * (1 - x);
    out[i] = x;
}

/* The buffer is far larger than it needs to be, so few groups fit on a multiprocessor. */
__kernel void reverse_staged(__global const float *in, __global float *out,
                             LOCAL_BUFFER(float) stage) {
    int t = get_local_id(0);
    stage[t] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = stage[get_local_size(0) - 1 - t];
}

__kernel void substitute_bytes(__global const uint *table, __global const uint *in,
                               __global uint *out, int n) {
    __local uint box[10240];
    for (int k = get_local_id(0); k < 10240; k += get_local_size(0))
        box[k] = table[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] = box[in[i] % 10240] ^ box[in[i] >> 19];
}

/* Keeps two 6 x 6 matrices and their product in registers. */
__kernel void matrix_powers(__global const float *in, __global float *out, int power, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float base[36], result[36], next[36];
    for (int k = 0; k < 36; k++)
        result[k] = base[k] = in[k * n + i] / 3;
    for (int step = 1; step < power; step++) {
#pragma unroll
        for (int k = 0; k < 36; k++) {
            next[k] = 0;
            for (int j = 0; j < 6; j++)
                next[k] += result[k / 6 * 6 + j] * base[j * 6 + k % 6];
        }
        for (int k = 0; k < 36; k++)
            result[k] = next[k];
    }
    for (int k = 0; k < 36; k++)
        out[k * n + i] = result[k];
}

__kernel void autocorrelate(__global const float *in, __global float *out, int length, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float recent[40] = {0}, sums[40] = {0};
    for (int t = 0; t < length; t++) {
#pragma unroll
        for (int lag = 39; lag > 0; lag--)
            recent[lag] = recent[lag - 1];
        recent[0] = in[t * n + i];
#pragma unroll
        for (int lag = 0; lag < 40; lag++)
            sums[lag] += recent[0] * recent[lag];
    }
#pragma unroll
    for (int lag = 0; lag < 40; lag++)
        out[lag * n + i] = sums[lag];
}

__kernel void solve_tridiagonal(__global const float *right, __global float *upper,
                                __global float *x, int length, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float c = 0, d = 0;
    for (int k = 0; k < length; k++) {
        float pivot = 4 - c;
        upper[k * n + i] = c = 1 / pivot;
        x[k * n + i] = d = (right[k * n + i] - d) / pivot;
    }
    for (int k = length - 2; k >= 0; k--)
        x[k * n + i] -= upper[k * n + i] * x[(k + 1) * n + i];
}

__kernel void column_scan(__global const float *in, __global float *out, int rows, int n) {
    int column = get_global_id(0);
    if (column >= n)
        return;
    float sum = 0;
    for (int row = 0; row < rows; row++) {
        sum += in[row * n + column];
        out[row * n + column] = sum;
    }
}

__kernel void column_variance(__global const float *in, __global float *out, int rows, int n) {
    int column = get_global_id(0);
    if (column >= n)
        return;
    float sum = 0, squares = 0;
    for (int row = 0; row < rows; row++) {
        float value = in[row * n + column];
        sum += value;
        squares += value * value;
    }
    out[column] = (squares - sum * sum / rows) / rows;
}

__kernel void matvec(__global const float *matrix, __global const float *x, __global float *y,
                     int n) {
    int row = get_global_id(0);
    if (row >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += matrix[row * n + k] * x[k];
    y[row] = sum;
}

__kernel void smooth_rows(__global const float *in, __global float *out, int length, int n) {
    int row = get_global_id(0);
    if (row >= n)
        return;
    float level = 0;
    for (int k = 0; k < length; k++) {
        level += 0.1f * (in[row * length + k] - level);
        out[row * length + k] = level;
    }
}

__kernel void private_mode(__global const uchar *samples, __global int *modes, int count, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int tally[64] = {0}, mode = 0;
    for (int k = 0; k < count; k++)
        tally[samples[k * n + i] / 4]++;
    for (int bin = 1; bin < 64; bin++)
        if (tally[bin] > tally[mode])
            mode = bin;
    modes[i] = mode;
}

__kernel void walk_lists(__global const int *next, __global const float *values,
                         __global float *sums, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float sum = 0;
    for (int step = 0, node = i; step < steps; step++) {
        sum += values[node];
        node = next[node ^ step];
    }
    sums[i] = sum;
}
