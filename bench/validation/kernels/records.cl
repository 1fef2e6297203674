/* Records, conversions, idle lanes and long code, one at a time. All are in the fitting set. */

/* Each thread writes whole records, field by field, with `work` steps between two fields. */
#define WRITE_RECORDS(name, Type, fields, work)                                                    \
    __kernel void name(__global Type *out, float x, int records) {                                 \
        float value = get_global_id(0);                                                            \
        _Pragma("unroll 1") for (int i = get_global_id(0); i < records; i += get_global_size(0)) { \
            _Pragma("unroll") for (int k = 0; k < fields; k++) {                                   \
                _Pragma("unroll") for (int w = 0; w < work; w++) value = value * x + 1;            \
                out[(size_t)i * fields + k] = (Type)(i + k + (work ? (int)value : 0));             \
            }                                                                                      \
        }                                                                                          \
    }
WRITE_RECORDS(write_2_words, int, 2, 0)
WRITE_RECORDS(write_3_words, int, 3, 0)
WRITE_RECORDS(write_4_words, int, 4, 0)
WRITE_RECORDS(write_5_words, int, 5, 0)
WRITE_RECORDS(write_6_words, int, 6, 0)
WRITE_RECORDS(write_8_words, int, 8, 0)
WRITE_RECORDS(write_3_slowly, int, 3, 8)
WRITE_RECORDS(write_4_slowly, int, 4, 8)
WRITE_RECORDS(write_3_bytes, uchar, 3, 0)
WRITE_RECORDS(write_4_bytes, uchar, 4, 0)
WRITE_RECORDS(write_8_bytes, uchar, 8, 0)
WRITE_RECORDS(write_2_longs, long, 2, 0)
WRITE_RECORDS(write_3_longs, long, 3, 0)

#define CONVERT(name, step)                                                                        \
    __kernel void name(__global float *out, float scale, int turns) {                              \
        float x = get_global_id(0);                                                                \
        uint n = get_global_id(0);                                                                 \
        for (int t = 0; t < turns; t++) {                                                          \
            _Pragma("unroll") for (int k = 0; k < 16; k++) { step; }                               \
        }                                                                                          \
        out[get_global_id(0)] = x + n;                                                             \
    }
CONVERT(words_to_floats, x = x * scale + (int)(n += t))
CONVERT(bytes_to_floats, x = x * scale + (uchar)((n += t) >> 8))
CONVERT(shorts_to_floats, x = x * scale + (short)(n += t))
CONVERT(floats_to_words, n += (int)(x = x * scale + 3))
CONVERT(floats_to_floors, x = floor(x * scale + 3))
CONVERT(floats_clamped, x = clamp(x * scale + 3, -scale, 255.0f))
CONVERT(clamp_words, n = clamp((int)(n * 3 + t), k, turns))
CONVERT(absolute_differences, n += abs((int)(n >> 4) - t))

__kernel void sum_pixels(__global const uchar4 *pixels, __global float *out, int count) {
    float r = 0, g = 0, b = 0;
    for (int k = 0; k < count; k++) {
        uchar4 p = pixels[get_local_id(0) + k];
        r += p.x, g += p.y, b += p.z;
    }
    out[get_global_id(0)] = r * g + b;
}

__kernel void sum_bytes(__global const uchar *bytes, __global float *out, int count) {
    float sum = 0;
    for (int k = 0; k < count; k++)
        sum += bytes[get_local_id(0) + k];
    out[get_global_id(0)] = sum;
}

/* Only the first `active` threads of a group want the accesses, which are predicated. */
__kernel void idle_in_shared(__global float *out, int active, int turns) {
    __local float data[512];
    int t = get_local_id(0);
    data[t] = data[t + 256] = t;
    for (int turn = 0; turn < turns; turn++)
#pragma unroll
        for (int k = 0; k < 8; k++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (t < active + k / 8)
                data[t] += data[t + 256 - k];
        }
    out[get_global_id(0)] = data[t];
}

__kernel void unrolled_tree(__global const float *in, __global float *out) {
    __local float data[256];
    int t = get_local_id(0);
    data[t] = in[get_global_id(0)];
#pragma unroll
    for (int rest = 128; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < rest)
            data[t] = fmax(data[t], data[t + rest]);
    }
    if (t == 0)
        out[get_group_id(0)] = data[0];
}

__kernel void raise_flag(__global const float *in, __global int *flag, float share, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        if (in[i] < share)
            *flag = i;
}

/* Each lane reads a row of its own, and all rows stay in L1. */
__kernel void read_at_pitch(__global const float *in, __global float *out, int pitch, int turns) {
    __global const float *row = in + get_local_id(0) % 32 * pitch;
    float sum = 0;
    for (int t = 0; t < turns; t++)
#pragma unroll
        for (int k = 0; k < 16; k++)
            sum += row[(t & 3) * 16 + k];
    out[get_global_id(0)] = sum;
}

#define LONG_CODE(name, count)                                                                     \
    __kernel void name(__global float *out, float x, int turns) {                                  \
        float a = get_global_id(0), b = a + 1;                                                     \
        _Pragma("unroll 1") for (int t = 0; t < turns; t++) {                                      \
            _Pragma("unroll") for (int k = 0; k < count; k++) a = a * x + 1, b = b * x + 2;        \
        }                                                                                          \
        out[get_global_id(0)] = a + b;                                                             \
    }
LONG_CODE(code_1500, 750)
LONG_CODE(code_2500, 1250)
LONG_CODE(code_6000, 3000)

/* Many arrays at once, with few or many loads in flight. */
__kernel void add_six(__global const float *in, __global float *out, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] = in[i] + in[n + i] + in[2 * n + i] + in[3 * n + i] + in[4 * n + i] + in[5 * n + i];
}

__kernel void update_striding(__global float *data, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        data[i] = 0.5f * data[i] + 1;
}

__kernel void copy_striding(__global const float4 *in, __global float4 *out, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] = in[i];
}

__kernel void copy_by_groups(__global const float *in, __global float *out, int length) {
    size_t first = (size_t)get_group_id(0) * length;
    for (int i = get_local_id(0); i < length; i += get_local_size(0))
        out[first + i] = in[first + i];
}

__kernel void read_twice(__global const float *in, __global float *out, int length) {
    size_t first = (size_t)get_group_id(0) * length;
    float most = 0;
    for (int i = get_local_id(0); i < length; i += get_local_size(0))
        most = fmax(most, in[first + i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < length; i += get_local_size(0))
        out[first + i] = in[first + i] - most;
}

__kernel void gather_and_stream(__global const float *table, __global const int *indexes,
                                __global const float *weights, __global float *out) {
    int i = get_global_id(0);
    out[i] = weights[i] * table[indexes[i]];
}
