__kernel void histogram(__global const int *keys, __global int *bins, int n) {
    int i = get_global_id(0);
    if (i < n)
        atomic_inc(&bins[keys[i]]);
}

__kernel void histogram_local(__global const uchar *bytes, __global int *bins, int n) {
    __local int counts[256];
    for (int bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&counts[bytes[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        atomic_add(&bins[bin], counts[bin]);
}

__kernel void total(__global const int *values, __global int *sum, int n) {
    int i = get_global_id(0);
    if (i < n)
        atomic_add(sum, values[i]);
}

__kernel void compact(__global const float *in, __global float *kept, __global int *count,
                      float threshold, int n) {
    int i = get_global_id(0);
    if (i < n && in[i] < threshold)
        kept[atomic_inc(count)] = in[i];
}

__kernel void bucket_ranks(__global const int *keys, __global int *sizes, __global int *ranks,
                           int n) {
    int i = get_global_id(0);
    if (i < n)
        ranks[i] = atomic_inc(&sizes[keys[i]]);
}

__kernel void count_degrees(__global const int *from, __global const int *to, __global int *degrees,
                            int n) {
    int edge = get_global_id(0);
    if (edge >= n)
        return;
    atomic_inc(&degrees[from[edge]]);
    atomic_inc(&degrees[to[edge]]);
}

__kernel void column_maximum(__global const int *image, __global int *maxima, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n)
        atomic_max(&maxima[x], image[y * n + x]);
}

__kernel void tile_minimum(__global const int *depths, __global int *nearest, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n)
        atomic_min(&nearest[y / 8 * (n / 8) + x / 8], depths[y * n + x]);
}

__kernel void count_classes(__global const int *labels, __global int *totals, int classes, int n) {
    __local int counts[32];
    int i = get_global_id(0), t = get_local_id(0);
    if (t < classes)
        counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n)
        atomic_inc(&counts[labels[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < classes)
        atomic_add(&totals[t], counts[t]);
}

__kernel void deposit_charge(__global const float *positions, __global float *grid, int cells,
                             int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float place = positions[i] * (cells - 2);
    int cell = (int)place;
    atomic_add_float(&grid[cell], cell + 1 - place);
    atomic_add_float(&grid[cell + 1], place - cell);
}
