__kernel void gather(__global const float *table, __global const int *index, __global float *out,
                     int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = table[index[i]];
}

__kernel void scatter(__global const float *in, __global const int *index, __global float *out,
                      int n) {
    int i = get_global_id(0);
    if (i < n)
        out[index[i]] = in[i];
}

__kernel void mark_visited(__global const int *edges, __global uchar *visited, int degree, int n) {
    int i = get_global_id(0);
    if (i < n)
        for (int k = 0; k < degree; k++)
            visited[edges[k * n + i]] = 1;
}

__kernel void csr_product(__global const int *starts, __global const int *columns,
                          __global const float *values, __global const float *x, __global float *y,
                          int rows) {
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[row] = sum;
}

__kernel void ell_product(__global const int *columns, __global const float *values,
                          __global const float *x, __global float *y, int width, int rows) {
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int k = 0; k < width; k++)
        sum += values[k * rows + row] * x[columns[k * rows + row]];
    y[row] = sum;
}

__kernel void binary_search(__global const int *keys, __global const int *queries,
                            __global int *places, int key_count, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int wanted = queries[i], low = 0, high = key_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (keys[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    places[i] = low;
}

__kernel void table_checksum(__global const uint *words, __global const uint *table,
                             __global uint *out, int rounds, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint state = words[i];
    for (int round = 0; round < rounds; round++)
        state = table[state & 1023] ^ (state >> 8);
    out[i] = state;
}

__kernel void rotate_image(__global const float *in, __global float *out, float c, float s, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float half_side = 0.5f * n;
    float u = c * (x - half_side) - s * (y - half_side) + half_side;
    float v = s * (x - half_side) + c * (y - half_side) + half_side;
    float value = 0;
    if (u >= 0 && v >= 0 && u < n - 1 && v < n - 1) {
        int i = (int)v * n + (int)u;
        float fu = u - floor(u), fv = v - floor(v);
        value = (1 - fv) * ((1 - fu) * in[i] + fu * in[i + 1]) +
                fv * ((1 - fu) * in[i + n] + fu * in[i + n + 1]);
    }
    out[y * n + x] = value;
}

__kernel void embed_rows(__global const float *table, __global const int *tokens,
                         __global float *out, int width, int n) {
    int feature = get_global_id(0), i = get_global_id(1);
    if (feature < width && i < n)
        out[i * width + feature] = table[tokens[i] * width + feature];
}

__kernel void spring_forces(__global const float4 *points, __global const int *neighbours,
                            __global float4 *forces, int degree, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float4 here = points[i], force = here;
    for (int k = 0; k < degree; k++) {
        float4 there = points[neighbours[i * degree + k]];
        force.x += there.w * (there.x - here.x);
        force.y += there.w * (there.y - here.y);
        force.z += there.w * (there.z - here.z);
    }
    forces[i] = force;
}

__kernel void random_walk(__global const int *next, __global int *ends, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int node = i;
    for (int step = 0; step < steps; step++)
        node = next[node];
    ends[i] = node;
}
