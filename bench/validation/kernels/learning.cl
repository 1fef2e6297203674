/* Neural networks. For the blind set only. */

__kernel void layer_norm(__global const float *restrict x, __global const float *restrict gamma,
                         __global const float *restrict beta, __global float *restrict y,
                         int width) {
    __local float scratch[1024];
    size_t row = (size_t)get_group_id(0) * width;
    float sum = 0, squares = 0;
    for (int i = get_local_id(0); i < width; i += get_local_size(0))
        sum += x[row + i];
    float mean = block_sum(sum, scratch) / width;
    for (int i = get_local_id(0); i < width; i += get_local_size(0))
        squares += (x[row + i] - mean) * (x[row + i] - mean);
    float scale = rsqrt(block_sum(squares, scratch) / width + 1e-5f);
    for (int i = get_local_id(0); i < width; i += get_local_size(0))
        y[row + i] = (x[row + i] - mean) * scale * gamma[i] + beta[i];
}

FUNCTION float gelu(float x) {
    return 0.5f * x * (1 + tanh(0.7978845608f * (x + 0.044715f * x * x * x)));
}

__kernel void bias_gelu(__global const float4 *x, __global const float4 *bias, __global float4 *y,
                        int width, int count) {
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) {
        float4 v = x[i], b = bias[i % width];
        y[i] = FLOAT4(gelu(v.x + b.x), gelu(v.y + b.y), gelu(v.z + b.z), gelu(v.w + b.w));
    }
}

__kernel void conv_layer(__global const float *in, __global const float *weights,
                         __global float *out, int channels, int side) {
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2);
    if (x >= side || y >= side)
        return;
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                if (y + dy >= 0 && y + dy < side && x + dx >= 0 && x + dx < side)
                    sum += in[(c * side + y + dy) * side + x + dx] *
                           weights[(filter * channels + c) * 9 + (dy + 1) * 3 + dx + 1];
    out[(filter * side + y) * side + x] = fmax(sum, 0.0f);
}

__kernel void image_to_columns(__global const float *image, __global float *columns, int channels,
                               int side, int window) {
    int index = get_global_id(0), inner = side - window + 1;
    if (index >= channels * inner * inner)
        return;
    int x = index % inner, y = index / inner % inner, c = index / inner / inner;
    __global float *to = columns + ((size_t)c * window * window * inner + y) * inner + x;
    for (int i = 0; i < window; i++)
        for (int j = 0; j < window; j++) {
            *to = image[(c * side + y + i) * side + x + j];
            to += inner * inner;
        }
}

#define HEAD 32
__kernel void attention(__global const float *queries, __global const float *keys,
                        __global const float *values, __global float *out, int length) {
    __local float k[64][HEAD], v[64][HEAD];
    int head = get_group_id(1) * length * HEAD, row = get_global_id(0), t = get_local_id(0);
    float q[HEAD], sum[HEAD], largest = -1e30f, total = 0;
#pragma unroll
    for (int d = 0; d < HEAD; d++) {
        q[d] = queries[head + row * HEAD + d];
        sum[d] = 0;
    }
    for (int tile = 0; tile < length; tile += 64) {
        for (int i = t; i < 64 * HEAD; i += get_local_size(0)) {
            k[i / HEAD][i % HEAD] = keys[head + tile * HEAD + i];
            v[i / HEAD][i % HEAD] = values[head + tile * HEAD + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < 64; j++) {
            float score = 0;
#pragma unroll
            for (int d = 0; d < HEAD; d++)
                score += q[d] * k[j][d];
            float next = fmax(largest, score), fade = exp(largest - next), p = exp(score - next);
            total = total * fade + p;
            largest = next;
#pragma unroll
            for (int d = 0; d < HEAD; d++)
                sum[d] = sum[d] * fade + p * v[j][d];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int d = 0; d < HEAD; d++)
        out[head + row * HEAD + d] = sum[d] / total;
}

__kernel void sgemm_128(__global const float4 *restrict a, __global const float4 *restrict b,
                        __global float *restrict c, int n) {
    __local float as[8][128], bs[8][128];
    int t = get_local_id(0), top = get_group_id(1) * 128, left = get_group_id(0) * 128;
    int tx = t % 16, ty = t / 16;
    float sums[8][8] = {{0}};
    for (int k0 = 0; k0 < n; k0 += 8) {
        float4 p = a[((top + t / 2) * n + k0) / 4 + t % 2];
        float4 q = b[((k0 + t / 32) * n + left) / 4 + t % 32];
        as[t % 2 * 4][t / 2] = p.x, as[t % 2 * 4 + 1][t / 2] = p.y;
        as[t % 2 * 4 + 2][t / 2] = p.z, as[t % 2 * 4 + 3][t / 2] = p.w;
        bs[t / 32][t % 32 * 4] = q.x, bs[t / 32][t % 32 * 4 + 1] = q.y;
        bs[t / 32][t % 32 * 4 + 2] = q.z, bs[t / 32][t % 32 * 4 + 3] = q.w;
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < 8; k++)
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++)
                    sums[i][j] += as[k][ty * 8 + i] * bs[k][tx * 8 + j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++)
            c[(top + ty * 8 + i) * n + left + tx * 8 + j] = sums[i][j];
}

__kernel void cross_entropy(__global const float *logits, __global const int *labels,
                            __global float *gradient, __global float *loss, int classes, int rows) {
    int row = get_global_id(0);
    if (row >= rows)
        return;
    __global const float *x = logits + (size_t)row * classes;
    float largest = x[0], sum = 0;
    for (int c = 1; c < classes; c++)
        largest = fmax(largest, x[c]);
    for (int c = 0; c < classes; c++)
        sum += exp(x[c] - largest);
    for (int c = 0; c < classes; c++)
        gradient[(size_t)row * classes + c] = exp(x[c] - largest) / sum - (c == labels[row]);
    loss[row] = log(sum) + largest - x[labels[row]];
}

__kernel void rotary_embedding(__global const float2 *in, __global float2 *out, int pairs,
                               int heads) {
    int position = get_group_id(0);
    for (int i = get_local_id(0); i < pairs * heads; i += get_local_size(0)) {
        float angle = position * pow(10000.0f, -(float)(i % pairs) / pairs);
        size_t at = (size_t)position * pairs * heads + i;
        float2 v = in[at];
        out[at] = FLOAT2(v.x * cos(angle) - v.y * sin(angle), v.x * sin(angle) + v.y * cos(angle));
    }
}

__kernel void gemv_4bit(__global const uint *restrict weights,
                        __global const float *restrict scales, __global const float *restrict x,
                        __global float *y, int columns) {
    __local float scratch[1024];
    int row = get_group_id(0), words = columns / 8;
    float sum = 0;
    for (int w = get_local_id(0); w < words; w += get_local_size(0)) {
        uint packed = weights[(size_t)row * words + w];
        float part = 0;
#pragma unroll
        for (int i = 0; i < 8; i++)
            part += ((int)(packed >> 4 * i & 15) - 8) * x[w * 8 + i];
        sum += part * scales[(row * words + w) / 16];
    }
    sum = block_sum(sum, scratch);
    if (get_local_id(0) == 0)
        y[row] = sum;
}

__kernel void nearest_sixteen(__global const float *distances, __global int *found, int references,
                              int queries) {
    int query = get_global_id(0), ids[16];
    if (query >= queries)
        return;
    float best[16];
    for (int i = 0; i < 16; i++)
        best[i] = 1e30f, ids[i] = -1;
    for (int r = 0; r < references; r++) {
        float d = distances[(size_t)r * queries + query];
        if (d >= best[15])
            continue;
        int at = 15;
        for (; at > 0 && best[at - 1] > d; at--)
            best[at] = best[at - 1], ids[at] = ids[at - 1];
        best[at] = d, ids[at] = r;
    }
    for (int i = 0; i < 16; i++)
        found[query * 16 + i] = ids[i];
}

__kernel void channel_moments(__global const float *x, __global float2 *moments, int batch,
                              int channels, int area) {
    __local float scratch[1024];
    int c = get_group_id(0);
    float sum = 0, squares = 0;
    for (int b = 0; b < batch; b++)
        for (int i = get_local_id(0); i < area; i += get_local_size(0)) {
            float v = x[((size_t)b * channels + c) * area + i];
            sum += v, squares += v * v;
        }
    sum = block_sum(sum, scratch);
    squares = block_sum(squares, scratch);
    if (get_local_id(0) == 0)
        moments[c] = FLOAT2(sum / (batch * area), squares / (batch * area));
}
