/* Corrects each pixel by its own polynomial, and counts the pixels that are then bright. */
__kernel void count_bright(__global const ushort *frame, __global const float *table,
                           __global uint *count) {
    __local uint in_group;
    if (get_local_id(0) == 0)
        in_group = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    size_t pixel = get_global_id(0);
    float raw = frame[pixel] / 65536.0f, value = 0;
    for (int term = TERMS - 1; term >= 0; term--)
        value = fma(value, raw, table[term * get_global_size(0) + pixel]);
    if (value > 0.9f)
        atomic_inc(&in_group);

    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        atomic_add(count, in_group);
}
