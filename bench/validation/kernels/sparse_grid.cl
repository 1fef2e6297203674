/* Loops of the usual forms in launches with few threads, where the time is that of their waits.
   All are in the fitting set. */

__kernel void column_extremes(__global const float *in, __global float *out, int rows, int n) {
    int i = get_global_id(0);
    float low = 1e30f, high = -1e30f;
    for (int r = 0; r < rows; r++) {
        low = fmin(low, in[r * n + i]);
        high = fmax(high, in[r * n + i]);
    }
    out[i] = high - low;
}

__kernel void column_argmax(__global const float *in, __global int *out, int rows, int n) {
    int i = get_global_id(0), best = 0;
    float most = -1;
    for (int r = 0; r < rows; r++)
        if (in[(size_t)r * n + i] > most)
            most = in[(size_t)r * n + i], best = r;
    out[i] = best;
}

__kernel void column_dot(__global const float *a, __global const float *b, __global float *out,
                         int rows, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int r = 0; r < rows; r++)
        sum += a[r * n + i] * b[r * n + i];
    out[i] = sum;
}

__kernel void transposed_product(__global const float *a, __global const float *x,
                                 __global float *y, int rows, int n) {
    int i = get_global_id(0);
    if (i < n) {
        float sum = 0;
        for (int r = 0; r < rows; r++)
            sum += a[r * n + i] * x[r];
        y[i] = sum;
    }
}

__kernel void transposed_in_place(__global const float *a, __global const float *x,
                                  __global float *y, int rows, int n) {
    int i = get_global_id(0);
    y[i] = 0;
    for (int r = 0; r < rows; r++)
        y[i] += a[r * n + i] * x[r];
}

__kernel void column_doubles(__global const double *in, __global double *out, int rows, int n) {
    int i = get_global_id(0);
    double sum = 0, lost = 0;
    for (int r = 0; r < rows; r++) {
        double term = in[r * n + i] - lost, next = sum + term;
        lost = next - sum - term, sum = next;
    }
    out[i] = sum;
}

__kernel void column_entropy(__global const float *in, __global float *out, int rows, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int r = 0; r < rows; r++)
        sum -= in[r * n + i] * log(in[r * n + i]);
    out[i] = sum;
}

__kernel void column_ratios(__global const float *in, __global float *out, int rows, int n) {
    int i = get_global_id(0);
    float mean = 0;
    for (int r = 0; r < rows; r++)
        mean += (in[r * n + i] - mean) / (r + 1);
    out[i] = mean;
}

__kernel void column_filter(__global const float *restrict in, __global float *restrict out,
                            int rows, int n) {
    int i = get_global_id(0);
    float last = 0, before = 0;
    for (int r = 0; r < rows; r++) {
        float next = in[r * n + i] + 0.5f * last - 0.25f * before;
        out[r * n + i] = next, before = last, last = next;
    }
}

__kernel void column_in_place(__global float *data, int rows, int n) {
    int i = get_global_id(0);
    for (int r = 1; r < rows; r++)
        data[r * n + i] = 0.5f * (data[r * n + i] + data[(r - 1) * n + i]);
}

__kernel void column_backwards(__global const float *a, __global const float *b, __global float *x,
                               int rows, int n) {
    int i = get_global_id(0);
    float next = 0;
    for (int r = rows - 1; r >= 0; r--)
        x[r * n + i] = next = b[r * n + i] - a[r * n + i] * next;
}

__kernel void column_crossings(__global const float *in, __global int *out, int rows, int n) {
    int i = get_global_id(0), count = 0;
    for (int r = 1; r < rows; r++)
        count += in[r * n + i] > 0.5f && in[(r - 1) * n + i] <= 0.5f;
    out[i] = count;
}

__kernel void column_search(__global const float *in, __global int *out, int rows, int n) {
    int i = get_global_id(0), r = 0;
    while (r < rows && in[r * n + i] < 0.999f)
        r++;
    out[i] = r;
}

__kernel void column_gather(__global const int *in, __global const float *table,
                            __global float *out, int rows, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int r = 0; r < rows; r++)
        sum += table[in[r * n + i]];
    out[i] = sum;
}

__kernel void column_counts(__global const int *in, __global int *out, int rows, int n) {
    int i = get_global_id(0), counts[16] = {0};
    for (int r = 0; r < rows; r++)
        counts[in[r * n + i] & 15]++;
    for (int b = 0; b < 16; b++)
        out[b * n + i] = counts[b];
}

__kernel void striding_sum(__global const float *in, __global float *out, int rows, int n) {
    float sum = 0;
    for (uint i = get_global_id(0); i < rows * n; i += get_global_size(0))
        sum += in[i];
    out[get_global_id(0)] = sum;
}

__kernel void striding_by_argument(__global const float *in, __global float *out, int rows, int n) {
    float sum = 0;
    for (int i = get_global_id(0); i < rows * n; i += n)
        sum += in[i] * in[i];
    out[get_global_id(0)] = sum;
}

__kernel void striding_by_hand(__global const float *in, __global float *out, int rows, int n) {
    float a = 0, b = 0, c = 0, d = 0;
    for (int i = get_global_id(0); i + 3 * n < rows * n; i += 4 * get_global_size(0))
        a += in[i], b += in[i + n], c += in[i + 2 * n], d += in[i + 3 * n];
    out[get_global_id(0)] = a + b + c + d;
}

__kernel void row_norms(__global const float *in, __global float *out, int length, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < length; k++)
        sum += in[i * length + k] * in[i * length + k];
    for (int k = 0; k < length; k++)
        out[i * length + k] = in[i * length + k] * rsqrt(sum);
}

__kernel void row_vectors(__global const float4 *in, __global float *out, int length, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < length / 4; k++) {
        float4 v = in[i * (length / 4) + k];
        sum += v.x + v.y + v.z + v.w;
    }
    out[i] = sum;
}

__kernel void row_in_place(__global const float *a, __global const float *x, __global float *y,
                           int length, int n) {
    int i = get_global_id(0);
    for (int k = 0; k < length; k++)
        y[i] += a[i * length + k] * x[k];
}

__kernel void all_pairs(__global const float *x, __global const float *y, __global float *out,
                        int others, int n) {
    int i = get_global_id(0);
    float nearest = 1e30f;
    for (int j = 0; j < others; j++)
        if (j != i)
            nearest = fmin(nearest, (x[i] - x[j]) * (x[i] - x[j]) + (y[i] - y[j]) * (y[i] - y[j]));
    out[i] = nearest;
}

__kernel void rank_values(__global const float *in, __global int *out, int others, int n) {
    int i = get_global_id(0), rank = 0;
    for (int j = 0; j < others; j++)
        rank += in[j] < in[i] || (in[j] == in[i] && j < i);
    out[i] = rank;
}

__kernel void swing_pendulum(__global const float *in, __global float *out, int steps, int n) {
    float angle = in[get_global_id(0)], speed = 0;
    for (int t = 0; t < steps; t++)
        speed -= 0.01f * sin(angle), angle += 0.01f * speed;
    out[get_global_id(0)] = angle;
}

__kernel void draw_numbers(__global const float *in, __global float *out, int steps, int n) {
    uint state = get_global_id(0) + 1;
    float place = in[get_global_id(0)];
    for (int t = 0; t < steps; t++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        place += state * 0x1p-32f - 0.5f;
    }
    out[get_global_id(0)] = place;
}

__kernel void staged_rows(__global const float *in, __global float *out, int rows, int n) {
    __local float row[1026];
    int i = get_global_id(0), t = get_local_id(0);
    float sum = 0;
    for (int r = 0; r < rows; r++) {
        row[t] = in[r * n + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += row[t ^ 1] * row[t ^ 2];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = sum;
}

__kernel void own_shared_table(__global const int *in, __global int *out, int rows, int n) {
    __local int counts[40][256];
    int i = get_global_id(0), t = get_local_id(0);
    for (int b = 0; b < 40; b++)
        counts[b][t] = 0;
    for (int r = 0; r < rows; r++)
        counts[in[r * n + i] % 40][t]++;
    out[i] = counts[rows % 40][t];
}
