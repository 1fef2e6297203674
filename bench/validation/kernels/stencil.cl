__kernel void moving_average(__global const float *in, __global float *out, int radius, int n) {
    int i = get_global_id(0);
    if (i < radius || i >= n - radius)
        return;
    float sum = 0;
    for (int k = -radius; k <= radius; k++)
        sum += in[i + k];
    out[i] = sum / (2 * radius + 1);
}

__kernel void jacobi(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__kernel void box_blur(__global const float *in, __global float *out, int radius, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
    out[y * n + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}

__kernel void sobel(__global const uchar *in, __global uchar *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    __global const uchar *p = in + y * n + x;
    int gx = p[1 - n] + 2 * p[1] + p[1 + n] - p[-1 - n] - 2 * p[-1] - p[n - 1];
    int gy = p[n - 1] + 2 * p[n] + p[n + 1] - p[-1 - n] - 2 * p[-n] - p[1 - n];
    out[y * n + x] = min((int)(abs(gx) + abs(gy)), 255);
}

__kernel void heat3d(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1)
        return;
    int i = (z * n + y) * n + x;
    out[i] = 0.4f * in[i] +
             0.1f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
}

__kernel void smooth27(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1)
        return;
    float sum = 0;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += in[((z + dz) * n + y + dy) * n + x + dx];
    out[(z * n + y) * n + x] = sum * (1.0f / 27);
}

__kernel void convolve(__global const float *in, __constant float *filter, __global float *out,
                       int width, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x > n - width || y > n - width)
        return;
    float sum = 0;
    for (int j = 0; j < width; j++)
        for (int i = 0; i < width; i++)
            sum += filter[j * width + i] * in[(y + j) * n + x + i];
    out[y * n + x] = sum;
}

__kernel void wave_march(__global const float *now, __global const float *before,
                         __global float *next, int depth, int n) {
    int x = get_global_id(0), y = get_global_id(1), plane = n * n;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    int i = plane + y * n + x;
    float below = now[i - plane], here = now[i];
    for (int z = 1; z < depth - 1; z++, i += plane) {
        float above = now[i + plane];
        float around = now[i - 1] + now[i + 1] + now[i - n] + now[i + n] + below + above;
        next[i] = 2 * here - before[i] + 0.1f * (around - 6 * here);
        below = here;
        here = above;
    }
}

__kernel void curl_update(__global const float *ex, __global const float *ey, __global float *hz,
                          int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x < n - 1 && y < n - 1)
        hz[i] -= 0.5f * (ey[i + 1] - ey[i] - ex[i + n] + ex[i]);
}

__kernel void vertical_blur(__global const float *in, __global float *out, int radius, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int row = max(y - radius, 0); row <= min(y + radius, n - 1); row++)
        sum += in[row * n + x];
    out[y * n + x] = sum;
}

__kernel void life(__global const uchar *cells, __global uchar *next, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    int alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            alive += cells[(y + dy + n) % n * n + (x + dx + n) % n] & 1;
    next[y * n + x] = alive == 3 || (alive == 4 && cells[y * n + x] & 1);
}
