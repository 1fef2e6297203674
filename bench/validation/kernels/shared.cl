__kernel void reduce_tree(__global const float *in, __global float *sums, int n,
                          LOCAL_BUFFER(float) partial) {
    int i = get_global_id(0), t = get_local_id(0);
    partial[t] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int span = get_local_size(0) / 2; span > 0; span /= 2) {
        if (t < span)
            partial[t] += partial[t + span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        sums[get_group_id(0)] = partial[0];
}

__kernel void reduce_interleaved(__global const float *in, __global float *maxima, int n,
                                 LOCAL_BUFFER(float) partial) {
    int i = get_global_id(0), t = get_local_id(0), size = get_local_size(0);
    partial[t] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int span = 1; span < size; span *= 2) {
        int place = 2 * span * t;
        if (place + span < size)
            partial[place] = fmax(partial[place], partial[place + span]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        maxima[get_group_id(0)] = partial[0];
}

__kernel void matmul_tiled(__global const float *a, __global const float *b, __global float *c,
                           int n) {
    __local float tile_a[16][16], tile_b[16][16];
    int tx = get_local_id(0), ty = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        tile_a[ty][tx] = a[row * n + start + tx];
        tile_b[ty][tx] = b[(start + ty) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += tile_a[ty][k] * tile_b[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

/* Groups of 16 x 16 compute 64 x 64 outputs. */
__kernel void matmul_blocked(__global const float *a, __global const float *b, __global float *c,
                             int n) {
    __local float tile_a[64][17], tile_b[16][64];
    int tx = get_local_id(0), ty = get_local_id(1);
    int left = get_group_id(0) * 64, top = get_group_id(1) * 64;
    float sums[4][4] = {{0}};
    for (int start = 0; start < n; start += 16) {
        for (int i = 0; i < 4; i++) {
            tile_a[ty + 16 * i][tx] = a[(top + ty + 16 * i) * n + start + tx];
            tile_b[ty][tx + 16 * i] = b[(start + ty) * n + left + tx + 16 * i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sums[i][j] += tile_a[ty + 16 * i][k] * tile_b[k][tx + 16 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(top + ty + 16 * i) * n + left + tx + 16 * j] = sums[i][j];
}

/* A group 32 wide moves a tile of 32 x 32. A pitch of 32 makes bank conflicts; 33 does not. */
__kernel void transpose_tiled(__global const float *in, __global float *out, int pitch, int n) {
    __local float tile[32 * 33];
    int tx = get_local_id(0), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    for (int y = get_local_id(1); y < 32; y += get_local_size(1))
        tile[y * pitch + tx] = in[(top + y) * n + left + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < 32; y += get_local_size(1))
        out[(left + y) * n + top + tx] = tile[tx * pitch + y];
}

__kernel void scan_groups(__global const float *in, __global float *out, int n,
                          LOCAL_BUFFER(float) sums) {
    int i = get_global_id(0), t = get_local_id(0), size = get_local_size(0);
    sums[t] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int span = 1; span < size; span *= 2) {
        float earlier = t >= span ? sums[t - span] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[t] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        out[i] = sums[t];
}

__kernel void blur_tiled(__global const float *in, __global float *out, int n,
                         LOCAL_BUFFER(float) tile) {
    int width = get_local_size(0), height = get_local_size(1), pitch = width + 4;
    int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
    for (int j = ty; j < height + 4; j += height)
        for (int i = tx; i < pitch; i += width)
            tile[j * pitch + i] =
                in[clamp(y - ty + j - 2, 0, n - 1) * n + clamp(x - tx + i - 2, 0, n - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++)
            sum += tile[(ty + j) * pitch + tx + i];
    if (x < n && y < n)
        out[y * n + x] = sum * 0.04f;
}

__kernel void bitonic_groups(__global const float *in, __global float *out,
                             LOCAL_BUFFER(float) keys) {
    int t = get_local_id(0), size = get_local_size(0);
    keys[t] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int run = 2; run <= size; run *= 2)
        for (int span = run / 2; span > 0; span /= 2) {
            int partner = t ^ span;
            if (partner > t && (keys[t] > keys[partner]) == ((t & run) == 0)) {
                float kept = keys[t];
                keys[t] = keys[partner];
                keys[partner] = kept;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    out[get_global_id(0)] = keys[t];
}

__kernel void count_neighbours(__global const float4 *points, __global int *counts, int others,
                               int n, LOCAL_BUFFER(float4) tile) {
    int i = get_global_id(0), t = get_local_id(0), size = get_local_size(0), count = 0;
    float4 self = points[min(i, n - 1)];
    for (int start = 0; start < others; start += size) {
        tile[t] = points[min(start + t, others - 1)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < min(size, others - start); j++) {
            float dx = tile[j].x - self.x, dy = tile[j].y - self.y, dz = tile[j].z - self.z;
            count += dx * dx + dy * dy + dz * dz < 0.01f;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        counts[i] = count;
}

__kernel void fir_tiled(__global const float *in, __global const float *taps, __global float *out,
                        int count, int n, LOCAL_BUFFER(float) window) {
    int i = get_global_id(0), t = get_local_id(0), size = get_local_size(0);
    for (int k = t; k < size + count; k += size)
        window[k] = i - t + k < n ? in[i - t + k] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < count; k++)
        sum += taps[k] * window[t + k];
    if (i < n)
        out[i] = sum;
}

/* One group for each row. */
__kernel void row_dots(__global const float *matrix, __global const float *x, __global float *y,
                       int columns, LOCAL_BUFFER(float) partial) {
    int row = get_group_id(0), t = get_local_id(0), size = get_local_size(0);
    float sum = 0;
    for (int k = t; k < columns; k += size)
        sum += matrix[row * columns + k] * x[k];
    partial[t] = sum;
    for (int span = size / 2; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < span)
            partial[t] += partial[t + span];
    }
    if (t == 0)
        y[row] = partial[0];
}

__kernel void diffuse_ring(__global const float *in, __global float *out, int steps, int n,
                           LOCAL_BUFFER(float) ring) {
    int i = get_global_id(0), t = get_local_id(0), last = get_local_size(0) - 1;
    float value = i < n ? in[i] : 0;
    for (int step = 0; step < steps; step++) {
        ring[t] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = 0.5f * value + 0.25f * (ring[t ? t - 1 : last] + ring[t < last ? t + 1 : 0]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        out[i] = value;
}
