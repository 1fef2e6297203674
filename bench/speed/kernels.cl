/* Ordinary kernels of many kinds. All take the same arguments: x and y hold floats in [0, 1), keys
   holds random numbers, and n is the side of a square or the length of a line. */
#define ARGUMENTS                                                                                  \
    global const float *x, global const float *y, global const uint *keys, global float *out, int n

kernel void saxpy(ARGUMENTS) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = 2.5f * x[i] + y[i];
}

kernel void stencil(ARGUMENTS) {
    int i = get_global_id(0), j = get_global_id(1), at = j * n + i;
    if (i > 0 && j > 0 && i < n - 1 && j < n - 1)
        out[at] = 0.2f * (x[at] + x[at - 1] + x[at + 1] + x[at - n] + x[at + n]);
}

kernel void transpose(ARGUMENTS) {
    int i = get_global_id(0), j = get_global_id(1);
    out[i * n + j] = x[j * n + i];
}

kernel void product(ARGUMENTS) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += x[row * n + k] * y[k * n + column];
    out[row * n + column] = sum;
}

kernel void tiled_product(ARGUMENTS) {
    local float a[16][16], b[16][16];
    int i = get_local_id(0), j = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int base = 0; base < n; base += 16) {
        a[j][i] = x[row * n + base + i];
        b[j][i] = y[(base + j) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += a[j][k] * b[k][i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}

kernel void reduction(ARGUMENTS) {
    local float partial[256];
    size_t t = get_local_id(0);
    partial[t] = x[get_global_id(0)];
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step)
            partial[t] += partial[t + step];
    }
    if (t == 0)
        out[get_group_id(0)] = partial[0];
}

kernel void histogram(ARGUMENTS) {
    local uint bins[256];
    bins[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 8; k++)
        atomic_inc(&bins[keys[get_global_id(0) + k * n] % 256]);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = bins[get_local_id(0)];
}

/* Rows of 4 to 11 entries near the diagonal. */
kernel void sparse_rows(ARGUMENTS) {
    int row = get_global_id(0), length = 4 + keys[row] % 8;
    float sum = 0;
    for (int k = row * 12; k < row * 12 + length; k++)
        sum += y[k] * x[row + keys[k] % 1024];
    out[row] = sum;
}

kernel void mandelbrot(ARGUMENTS) {
    int i = get_global_id(0), j = get_global_id(1), steps = 0;
    float cr = 3.0f * i / n - 2, ci = 2.0f * j / n - 1, zr = 0, zi = 0;
    for (; steps < 100 && zr * zr + zi * zi < 4; steps++) {
        float next = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = next;
    }
    out[j * n + i] = steps;
}

kernel void bodies(ARGUMENTS) {
    global const float4 *body = (global const float4 *)x;
    float4 own = body[get_global_id(0)];
    float3 force = 0;
    for (int k = 0; k < n; k++) {
        float3 d = body[k].xyz - own.xyz;
        float inverse = rsqrt(dot(d, d) + 0.01f);
        force += d * (body[k].w * inverse * inverse * inverse);
    }
    out[get_global_id(0)] = length(force);
}

float normal_below(float d) { return 0.5f * erfc(-d * M_SQRT1_2_F); }

kernel void option_prices(ARGUMENTS) {
    int i = get_global_id(0);
    float price = 10 + 20 * x[i], years = 0.25f + y[i], spread = 0.3f * sqrt(years);
    float d = (log(price / 20) + 0.065f * years) / spread;
    out[i] = price * normal_below(d) - 20 * exp(-0.02f * years) * normal_below(d - spread);
}

kernel void newton_double(ARGUMENTS) {
    int i = get_global_id(0);
    double target = 1.0 + x[i], root = 1;
    for (int k = 0; k < 8; k++)
        root -= (root * root * root - target) / (3 * root * root);
    out[i] = root;
}

kernel void hashes(ARGUMENTS) {
    uint state = keys[get_global_id(0)];
    for (int k = 0; k < 32; k++) {
        state = (state ^ state >> 15) * 0x2c1b3c6d;
        state = rotate(state, 11u) + k;
    }
    out[get_global_id(0)] = state >> 20;
}

kernel void byte_blur(ARGUMENTS) {
    global const uchar *image = (global const uchar *)keys;
    int i = get_global_id(0), j = get_global_id(1), sum = 0;
    for (int dj = -1; dj <= 1; dj++)
        for (int di = -1; di <= 1; di++)
            sum += image[clamp(j + dj, 0, n - 1) * n + clamp(i + di, 0, n - 1)];
    out[j * n + i] = sum / 9;
}

kernel void private_sort(ARGUMENTS) {
    float window[9];
    for (int k = 0; k < 9; k++) {
        float value = x[get_global_id(0) + k];
        int at = k;
        for (; at > 0 && window[at - 1] > value; at--)
            window[at] = window[at - 1];
        window[at] = value;
    }
    out[get_global_id(0)] = window[4];
}
