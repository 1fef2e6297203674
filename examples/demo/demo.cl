/* Two jobs, each done in ways that are limited by different parts of the GPU. The host defines
   TERMS, and a transpose's work-group size, TILE by ROWS_AT_ONCE. */

/* Neighbouring work-items write addresses that are a whole column apart. */
kernel void transpose_naive(global const float *in, global float *out, int width, int height) {
    int x = get_global_id(0), top = get_group_id(1) * TILE;
    for (int row = get_local_id(1); row < TILE; row += ROWS_AT_ONCE)
        out[x * height + top + row] = in[(top + row) * width + x];
}

/* Turning a tile in local memory makes both global accesses contiguous. */
void turn_tile(global const float *in, global float *out, int width, int height, local float *tile,
               int pitch) {
    int column = get_local_id(0), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int i = 0, row = get_local_id(1); i < TILE / ROWS_AT_ONCE; i++, row += ROWS_AT_ONCE)
        tile[row * pitch + column] = in[(top + row) * width + left + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0, row = get_local_id(1); i < TILE / ROWS_AT_ONCE; i++, row += ROWS_AT_ONCE) {
        float value = tile[column * pitch + row];
        out[(left + row) * height + top + column] = value;
    }
}

/* A column of this tile lies in one bank of local memory. */
kernel void transpose_tiled(global const float *in, global float *out, int width, int height) {
    local float tile[TILE * TILE];
    turn_tile(in, out, width, height, tile, TILE);
}

/* One float of padding spreads a column over all banks. */
kernel void transpose_padded(global const float *in, global float *out, int width, int height) {
    local float tile[TILE * (TILE + 1)];
    turn_tile(in, out, width, height, tile, TILE + 1);
}

/* 1 + x + x^2 + ...: hundreds of operations for one load and one store. */
kernel void series_float(global const float *in, global float *out) {
    float x = in[get_global_id(0)], sum = 0;
    for (int term = 0; term < TERMS; term++)
        sum = sum * x + 1;
    out[get_global_id(0)] = sum;
}

/* Most GPUs have far fewer double-precision units. */
kernel void series_double(global const float *in, global float *out) {
    double x = in[get_global_id(0)], sum = 0;
    for (int term = 0; term < TERMS; term++)
        sum = sum * x + 1;
    out[get_global_id(0)] = sum;
}
