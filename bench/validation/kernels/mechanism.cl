/* Each of these isolates one mechanism of the model. All are in the fitting set. */

__kernel void read_once(__global const float *in, __global float *out, int n) {
    int i = get_global_id(0);
    if (i < n && in[i] > 2)
        out[0] = 1;
}

__kernel void write_once(__global float *out, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = i * 0.37f;
}

__kernel void update_once(__global float *data, int n) {
    int i = get_global_id(0);
    if (i < n)
        data[i] = data[i] * 0.5f + 0.25f;
}

/* Group g starts at g * apart: with 0, all groups read the same data. */
__kernel void read_ranges(__global const float4 *in, __global float *out, int length, int apart) {
    int first = get_group_id(0) * apart;
    float sum = 0;
    for (int turn = 0; turn < length / 256; turn++) {
        float4 value = in[first + turn * 256 + get_local_id(0)];
        sum += value.x + value.y + value.z + value.w;
    }
    out[get_global_id(0)] = sum;
}

__kernel void copy_and_multiply(__global const float *in, __global float *out, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float x = in[i], y = 1 - x;
    for (int step = 0; step < steps; step++) {
        x = x * 0.99f + 0.01f;
        y = y * 0.98f + 0.02f;
    }
    out[i] = x + y;
}

/* The unused local buffer sets the occupancy. */
__kernel void copy_crowded(__global const float *in, __global float *out, int n,
                           LOCAL_BUFFER(float) room) {
    int i = get_global_id(0);
    out[i] = n ? in[i] : room[i];
}

__kernel void add_planes(__global const float *in, __global float *out, int planes, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int plane = 0; plane < planes; plane++)
        sum += in[plane * n + i];
    out[i] = sum;
}

__kernel void fill_planes(__global float *out, int planes, int n) {
    int i = get_global_id(0);
    for (int plane = 0; plane < planes; plane++)
        out[plane * n + i] = plane + i * 0.37f;
}

__kernel void fill_rows(__global float *out, int width) {
    int i = get_global_id(0);
    for (int x = 0; x < width; x++)
        out[i * width + x] = x + i * 0.37f;
}

/* The sum stays in memory, so each load waits for the store before it. */
__kernel void sum_in_place(__global const float *in, __global float *out, int count, int per_item,
                           int per_turn) {
    int i = get_global_id(0);
    for (int turn = 0; turn < count; turn++)
        out[i] += in[i * per_item + turn * per_turn];
}

__kernel void store_hot(__global const uint *place, __global uint *out, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[place[i]] = i;
}

__kernel void add_hot(__global const uint *place, __global uint *out, int apart, int n) {
    int i = get_global_id(0);
    if (i < n)
        atomic_add(&out[place[i] * apart], i);
}

/* Runs of `run` threads add to one of `cells` floats, in order. */
__kernel void add_floats(__global const float *in, __global float *out, int run, int cells) {
    int i = get_global_id(0);
    atomic_add_float(&out[i / run % cells], in[i]);
}

__kernel void add_local(__global const uint *place, __global uint *out, int turns) {
    __local uint bins[1024];
    int lane = get_local_id(0), i = get_global_id(0);
    for (int bin = lane; bin < 1024; bin += get_local_size(0))
        bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint first = place[i];
    for (int turn = 0; turn < turns; turn++)
        atomic_add(&bins[(first + turn) % 1024], turn);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = bins[lane];
}

__kernel void count_local(__global const uint *place, __global uint *out, int turns) {
    __local uint bins[1024];
    int lane = get_local_id(0), i = get_global_id(0);
    for (int bin = lane; bin < 1024; bin += get_local_size(0))
        bins[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint first = place[i];
    for (int turn = 0; turn < turns; turn++)
        atomic_inc(&bins[(first + turn) % 1024]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = bins[lane];
}

/* Lane l reads vector l / sharers % distinct of each row. `drift` is 0, unknown to the compiler. */
__kernel void share_vectors(__global float *out, int sharers, int distinct, int drift, int turns) {
    __local float4 rows[512];
    int lane = get_local_id(0), column = lane / sharers % distinct;
    float4 value = rows[0];
    value.x = value.y = value.z = value.w = lane;
    rows[lane] = rows[lane + 256] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int turn = 0; turn < turns; turn++)
        for (int row = 0; row < 8; row++) {
            value = rows[column + row * 32 + turn * drift];
            sum += value.x * value.y + value.z * value.w;
        }
    out[get_global_id(0)] = sum;
}

/* Loading and computing alternate, with barriers between them. */
__kernel void load_then_compute(__global const float *in, __global float *out, int phases,
                                int steps, LOCAL_BUFFER(float) tile) {
    int lane = get_local_id(0), i = get_global_id(0), size = get_local_size(0);
    float x = 0, y = 1;
    for (int phase = 0; phase < phases; phase++) {
        tile[lane] = in[phase * get_global_size(0) + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        float other = tile[size - 1 - lane];
        for (int step = 0; step < steps; step++) {
            x = x * 0.5f + other;
            y = y * 0.25f + other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = x + y;
}

__kernel void private_table(__global const uint *seeds, __global float *out, int size, int turns) {
    float table[256];
    int i = get_global_id(0);
    for (int k = 0; k < size; k++)
        table[k] = i + k;
    uint at = seeds[i];
    float sum = 0;
    for (int turn = 0; turn < turns; turn++)
        sum += table[(at + turn * 7) & (size - 1)];
    out[i] = sum;
}

__kernel void mix_pipes(__global float *out, int turns) {
    uint a = get_global_id(0), b = a * 3, c = a * 5;
    float x = a, y = b;
    for (int turn = 0; turn < turns; turn++) {
        a = a * b + c;
        b = b * c + a;
        c ^= a >> 3;
        x = x * 0.5f + y;
        y = y * 0.25f + 1;
    }
    out[get_global_id(0)] = x + y + a + b + c;
}

__kernel void mix_wide(__global uint *out, int turns) {
    ulong state = get_global_id(0), sum = 0;
    for (int turn = 0; turn < turns; turn++) {
        state = state * 6364136223846793005ul + 1442695040888963407ul;
        sum += state ^ state >> 29;
    }
    out[get_global_id(0)] = sum ^ sum >> 32;
}

__kernel void split_index(__global const float *in, __global float *out, int width, int height) {
    int i = get_global_id(0), x = i % width, y = i / width % height, z = i / (width * height);
    out[i] = in[(z * height + (y + 1) % height) * width + (x + 1) % width];
}

__kernel void divide_floats(__global const float *in, __global float *out, int turns) {
    int i = get_global_id(0);
    float x = in[i] + 1, sum = 0;
    for (int turn = 0; turn < turns; turn++) {
        sum += sqrt(x) / (x + sum);
        x += 0.5f;
    }
    out[i] = sum;
}

__kernel void double_functions(__global const double *in, __global double *out, int turns) {
    int i = get_global_id(0);
    double x = in[i] + 1, sum = 0;
    for (int turn = 0; turn < turns; turn++) {
        sum += exp(-x) * log(x) + pow(x, 0.3);
        x += 0.01;
    }
    out[i] = sum;
}

__kernel void native_functions(__global const float *in, __global float *out, int turns) {
    int i = get_global_id(0);
    float x = in[i], sum = 0;
    for (int turn = 0; turn < turns; turn++) {
        sum += native_sin(x) * native_exp(-x) + (int)x;
        x += 0.01f;
    }
    out[i] = sum;
}

/* Every arm is too long to predicate. */
__kernel void take_arms(__global const uint *choices, __global float *out, int turns) {
    int i = get_global_id(0);
    uint choice = choices[i];
    float x = i;
    for (int turn = 0; turn < turns; turn++) {
        if ((choice + turn) % 2)
            for (int k = 0; k < 16; k++)
                x = x * 0.5f + k;
        else
            for (int k = 0; k < 16; k++)
                x = (x + k) * 0.25f;
    }
    out[i] = x;
}

/* Each index lies within `reach` of the thread's own. */
__kernel void gather_near(__global const float *table, __global const uint *index,
                          __global float *out) {
    int i = get_global_id(0);
    out[i] = table[index[i]];
}

__kernel void read_columns(__global const float *in, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * n + x] = in[x * n + y];
}

__kernel void multiply_plainly(__global const float *a, __global const float *b, __global float *c,
                               int depth, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[y * depth + k] * b[k * n + x];
    c[y * n + x] = sum;
}
