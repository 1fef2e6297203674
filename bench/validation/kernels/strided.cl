__kernel void transpose(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n)
        out[x * n + y] = in[y * n + x];
}

__kernel void read_strided(__global const float *in, __global float *out, int stride, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = in[i * stride];
}

__kernel void write_strided(__global const float *in, __global float *out, int stride, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i * stride] = in[i];
}

__kernel void row_sums(__global const float *matrix, __global float *sums, int columns, int rows) {
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int column = 0; column < columns; column++)
        sum += matrix[row * columns + column];
    sums[row] = sum;
}

__kernel void chunk_maximum(__global const float *in, __global float *out, int chunk, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float best = 0;
    for (int k = i * chunk; k < (i + 1) * chunk; k++) {
        best = fmax(best, in[k]);
        out[k] = best;
    }
}

typedef struct {
    float x, y, z, vx, vy, vz, mass, charge;
} Particle;

__kernel void move_particles(__global Particle *particles, float dt, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    particles[i].x += dt * particles[i].vx;
    particles[i].y += dt * particles[i].vy;
    particles[i].z += dt * particles[i].vz;
}

__kernel void max_pool(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    __global const float *top = in + 4 * y * n + 2 * x, *bottom = top + 2 * n;
    out[y * n + x] = fmax(fmax(top[0], top[1]), fmax(bottom[0], bottom[1]));
}

__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= n || row >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__kernel void pair_distances(__global const float *a, __global const float *b, __global float *out,
                             int features, int n) {
    int i = get_global_id(0), j = get_global_id(1);
    if (i >= n || j >= n)
        return;
    float sum = 0;
    for (int k = 0; k < features; k++) {
        float difference = a[i * features + k] - b[j * features + k];
        sum += difference * difference;
    }
    out[j * n + i] = sum;
}

__kernel void accumulate_product(__global const float *a, __global const float *b,
                                 __global float *c, int depth, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= n || row >= n)
        return;
    c[row * n + column] = 0;
    for (int k = 0; k < depth; k++)
        c[row * n + column] += a[row * depth + k] * b[k * n + column];
}

__kernel void swap_axes(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x < n && y < n && z < n)
        out[(z * n + y) * n + x] = in[(x * n + y) * n + z];
}

__kernel void symmetrise(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n)
        out[y * n + x] = 0.5f * (in[y * n + x] + in[x * n + y]);
}

__kernel void column_major_update(__global float *a, __global const float *u,
                                  __global const float *v, int n) {
    int row = get_global_id(0), column = get_global_id(1);
    if (row < n && column < n)
        a[row * n + column] += u[row] * v[column];
}
