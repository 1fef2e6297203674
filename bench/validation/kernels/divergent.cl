__kernel void mandelbrot(__global int *counts, int limit, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float cr = 3.0f * x / n - 2, ci = 3.0f * y / n - 1.5f, re = 0, im = 0;
    int count = 0;
    while (count < limit && re * re + im * im < 4) {
        float next = re * re - im * im + cr;
        im = 2 * re * im + ci;
        re = next;
        count++;
    }
    counts[y * n + x] = count;
}

__kernel void collatz(__global int *lengths, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int length = 0;
    for (ulong value = i + 1; value != 1; length++)
        value = value & 1 ? 3 * value + 1 : value / 2;
    lengths[i] = length;
}

__kernel void shade_materials(__global const int *materials, __global const float *in,
                              __global float *out, int bounces, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float light = in[i];
    switch (materials[i]) {
    case 0:
        for (int k = 0; k < bounces; k++)
            light = light * 0.7f + 0.1f;
        break;
    case 1:
        for (int k = 0; k < bounces; k++)
            light = sqrt(light + 0.5f);
        break;
    case 2:
        for (int k = 0; k < bounces; k++)
            light = 3.7f * light * (1 - light);
        break;
    default:
        for (int k = 0; k < bounces; k++)
            light = 1 / (1 + light);
    }
    out[i] = light;
}

__kernel void greatest_divisor(__global const uint *a, __global const uint *b, __global uint *out,
                               int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint x = a[i], y = b[i];
    while (y) {
        uint rest = x % y;
        x = y;
        y = rest;
    }
    out[i] = x;
}

__kernel void uneven_work(__global const int *amounts, __global float *out, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float value = i;
    for (int k = amounts[i]; k > 0; k--)
        value = value * 0.999f + k;
    out[i] = value;
}

__kernel void march_rays(__global float *depths, int limit, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float dx = (float)x / n - 0.5f, dy = (float)y / n - 0.5f, t = 0;
    for (int step = 0; step < limit && t < 30; step++) {
        float px = t * dx, py = t * dy, pz = t;
        px -= floor(px) + 0.5f;
        py -= floor(py) + 0.5f;
        pz -= floor(pz) + 0.5f;
        float gap = sqrt(px * px + py * py + pz * pz) - 0.2f;
        if (gap < 0.002f)
            break;
        t += 0.8f * gap;
    }
    depths[y * n + x] = t;
}

__kernel void find_primes(__global uchar *is_prime, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int candidate = 2 * i + 3, divisor = 3;
    while (divisor * divisor <= candidate && candidate % divisor)
        divisor += 2;
    is_prime[i] = divisor * divisor > candidate;
}

__kernel void sort_runs(__global const float *in, __global float *medians, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float run[24];
    for (int k = 0; k < 24; k++) {
        float value = in[k * n + i];
        int place = k;
        for (; place > 0 && run[place - 1] > value; place--)
            run[place] = run[place - 1];
        run[place] = value;
    }
    medians[i] = run[12];
}

__kernel void lower_product(__global const float *a, __global const float *b, __global float *c,
                            int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= n || column > row)
        return;
    float sum = 0;
    for (int k = column; k <= row; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__kernel void sample_disc(__global const uint *seeds, __global float *out, int wanted, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint state = seeds[i];
    float sum = 0;
    for (int k = 0; k < wanted; k++) {
        float x, y;
        do {
            state = state * 1664525u + 1013904223u;
            x = (state >> 8) * 0x1p-24f;
            state = state * 1664525u + 1013904223u;
            y = (state >> 8) * 0x1p-24f;
        } while (x * x + y * y > 0.4f);
        sum += x * y;
    }
    out[i] = sum;
}
