__kernel void copy(__global const float *in, __global float *out, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = in[i];
}

__kernel void saxpy(__global const float *x, __global float *y, float a, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

__kernel void triad4(__global const float4 *a, __global const float4 *b, __global float4 *out,
                     float s, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float4 u = a[i], v = b[i];
    u.x += s * v.x;
    u.y += s * v.y;
    u.z += s * v.z;
    u.w += s * v.w;
    out[i] = u;
}

__kernel void fill_ramp(__global float *out, float step, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = i * step;
}

__kernel void clear4(__global float4 *out, float value, int n) {
    int i = get_global_id(0);
    float4 v;
    v.x = v.y = v.z = v.w = value;
    if (i < n)
        out[i] = v;
}

__kernel void rgb_to_gray(__global const uchar *rgb, __global uchar *gray, int n) {
    int i = get_global_id(0);
    if (i < n)
        gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

__kernel void scale_loop(__global const float *in, __global float *out, float a, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] = a * in[i];
}

__kernel void sum_loop(__global const float *restrict in, __global float *restrict partial, int n) {
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += in[i];
    partial[get_global_id(0)] = sum;
}

__kernel void momentum_step(__global float *weight, __global float *velocity,
                            __global const float *gradient, float rate, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    velocity[i] = 0.9f * velocity[i] + gradient[i];
    weight[i] -= rate * velocity[i];
}

__kernel void blend_bytes(__global const uchar *a, __global const uchar *b, __global uchar *out,
                          int alpha, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = (a[i] * alpha + b[i] * (255 - alpha)) / 255;
}

__kernel void matrix_add(__global const float *a, __global const float *b, __global float *out,
                         int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n)
        out[y * n + x] = a[y * n + x] + b[y * n + x];
}

__kernel void bias_relu(__global const float *in, __global const float *scale,
                        __global const float *bias, __global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < n && y < n)
        out[y * n + x] = fmax(in[y * n + x] * scale[y] - bias[x], 0.0f);
}
