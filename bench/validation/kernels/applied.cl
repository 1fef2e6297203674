/* Whole kernels as applications have them, each with several mechanisms at once. All are in the
   fitting set. */

__kernel void adam_step(__global float *weights, __global const float *gradients, __global float *m,
                        __global float *v, float rate, int n) {
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) {
        float g = gradients[i];
        m[i] = 0.9f * m[i] + 0.1f * g;
        v[i] = 0.999f * v[i] + 0.001f * g * g;
        weights[i] -= rate * (m[i] / (1 - pow(0.9f, rate))) / (sqrt(v[i]) + 1e-8f);
    }
}

__kernel void depthwise(__global const float *restrict in, __global const float *restrict taps,
                        __global float *restrict out, int side, int total) {
    int i = get_global_id(0), x = i % side, y = i / side % side, plane = i / (side * side);
    if (i >= total)
        return;
    float sum = 0;
    for (int v = 0; v < 5; v++)
        for (int u = 0; u < 5; u++) {
            int px = x + u - 2, py = y + v - 2;
            if (px >= 0 && px < side && py >= 0 && py < side)
                sum += in[(plane * side + py) * side + px] * taps[plane * 25 + v * 5 + u];
        }
    out[i] = sum;
}

__kernel void dense_layer(__global const float *x, __global const float *w, __global float *y,
                          int inputs, int outputs) {
    int o = get_global_id(0), b = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < inputs; i++)
        sum += x[b * inputs + i] * w[o * inputs + i];
    y[b * outputs + o] = 1 / (1 + exp(-sum));
}

__kernel void lstm_gates(__global const float *gates, __global const float *cells,
                         __global float *next, __global float *hidden, int width) {
    int i = get_global_id(0);
    __global const float *g = gates + i / width * 4 * width + i % width;
    float input = 1 / (1 + exp(-g[0])), forget = 1 / (1 + exp(-g[width]));
    float cell = forget * cells[i] + input * tanh(g[2 * width]);
    next[i] = cell;
    hidden[i] = tanh(cell) / (1 + exp(-g[3 * width]));
}

__kernel void rms_rows(__global const float4 *x, __global float4 *y, int width) {
    __local float scratch[1024];
    size_t row = (size_t)get_group_id(0) * width;
    float sum = 0;
    for (int i = get_local_id(0); i < width; i += get_local_size(0)) {
        float4 v = x[row + i];
        sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    }
    float scale = rsqrt(block_sum(sum, scratch));
    for (int i = get_local_id(0); i < width; i += get_local_size(0)) {
        float4 v = x[row + i];
        y[row + i] = FLOAT4(v.x * scale, v.y * scale, v.z * scale, v.w * scale);
    }
}

__kernel void product_strips(__global const float *a, __global const float *b, __global float *c,
                             int n) {
    __local float as[64][8], bs[8][64];
    int t = get_local_id(0), x = t % 64, y = t / 64;
    a += get_group_id(1) * 64 * n, b += get_group_id(0) * 64;
    float sums[8] = {0};
    for (int k0 = 0; k0 < n; k0 += 8) {
        as[t / 8][t % 8] = a[t / 8 * n + k0 + t % 8];
        bs[y][x] = b[(k0 + y) * n + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 8; i++)
                sums[i] += as[y * 8 + i][k] * bs[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 8; i++)
        c[(get_group_id(1) * 64 + y * 8 + i) * n + get_group_id(0) * 64 + x] = sums[i];
}

__kernel void tiled_distances(__global const float *a, __global const float *b, __global float *out,
                              int depth, int n) {
    __local float as[16][96], bs[16][97];
    int x = get_local_id(0), y = get_local_id(1);
    float sums[6][6] = {{0}};
    for (int k0 = 0; k0 < depth; k0 += 16) {
        for (int i = 0; i < 6; i++) {
            as[y][x + 16 * i] = a[(k0 + y) * n + get_group_id(1) * 96 + x + 16 * i];
            bs[y][x + 16 * i] = b[(k0 + y) * n + get_group_id(0) * 96 + x + 16 * i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 6; i++)
                for (int j = 0; j < 6; j++)
                    sums[i][j] += fabs(as[k][y * 6 + i] - bs[k][x + 16 * j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 6; j++)
            out[(get_group_id(1) * 96 + y * 6 + i) * n + get_group_id(0) * 96 + x + 16 * j] =
                sums[i][j];
}

__kernel void erode(__global const uchar *in, __global uchar *out, int radius, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    uchar least = 255;
    for (int v = max(y - radius, 0); v <= min(y + radius, n - 1); v++)
        for (int u = max(x - radius, 0); u <= min(x + radius, n - 1); u++)
            least = in[v * n + u] < least ? in[v * n + u] : least;
    out[y * n + x] = least;
}

__kernel void blur_rgba(__global const uchar4 *in, __global uchar4 *out, __global const float *taps,
                        int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float r = 0, g = 0, b = 0;
    for (int v = -2; v <= 2; v++)
        for (int u = -2; u <= 2; u++) {
            uchar4 p = in[clamp(y + v, 0, n - 1) * n + clamp(x + u, 0, n - 1)];
            float w = taps[(v + 2) * 5 + u + 2];
            r += w * p.x, g += w * p.y, b += w * p.z;
        }
    uchar4 p = {(uchar)(r / 25), (uchar)(g / 25), (uchar)(b / 25), 255};
    out[y * n + x] = p;
}

__kernel void rgb_to_hsv(__global const uchar *in, __global uchar *out) {
    int i = 3 * get_global_id(0);
    float r = in[i], g = in[i + 1], b = in[i + 2];
    float high = fmax(r, fmax(g, b)), range = high - fmin(r, fmin(g, b)), hue = 0;
    if (range > 0)
        hue = high == r   ? (g - b) / range + 6
              : high == g ? (b - r) / range + 2
                          : (r - g) / range + 4;
    out[i] = (uchar)(fmod(hue, 6.0f) * 42);
    out[i + 1] = (uchar)(high > 0 ? 255 * range / high : 0);
    out[i + 2] = (uchar)high;
}

__kernel void census(__global const uchar *in, __global ulong *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 4 || y < 3 || x >= n - 4 || y >= n - 3)
        return;
    ulong bits = 0;
    for (int v = -3; v <= 3; v++)
        for (int u = -4; u <= 4; u++)
            bits = bits << 1 | (in[(y + v) * n + x + u] < in[y * n + x]);
    out[y * n + x] = bits;
}

__kernel void correlate_patch(__global const float *image, __global const float *patch,
                              __global float *out, int size, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float dot = 0, energy = 0;
    for (int v = 0; v < size; v++)
        for (int u = 0; u < size; u++) {
            float p = image[(y + v) * (n + size) + x + u];
            dot += p * patch[v * size + u], energy += p * p;
        }
    out[y * n + x] = dot * rsqrt(energy);
}

__kernel void cast_volume(__global const float *volume, __global float *image, int n, int side) {
    float u = (float)get_global_id(0) / side, v = (float)get_global_id(1) / side;
    float colour = 0, clear = 1;
    for (int step = 0; step < n - 1 && clear > 0.05f; step++) {
        float x = u * 0.7f * n + 0.25f * step, y = v * 0.8f * n + 0.1f * step;
        __global const float *p = volume + (step * n + (int)y) * n + (int)x;
        float a = x - floor(x), b = y - floor(y);
        float d = (1 - b) * (p[0] + a * (p[1] - p[0])) + b * (p[n] + a * (p[n + 1] - p[n]));
        colour += clear * d, clear *= 1 - 0.05f * d;
    }
    image[get_global_id(1) * side + get_global_id(0)] = colour;
}

__kernel void walk_tree(__global const float4 *nodes, __global const float *queries,
                        __global float *out, int leaves) {
    int stack[32], top = 1, i = get_global_id(0);
    float q = queries[i], sum = 0;
    stack[0] = 1;
    while (top > 0) {
        int node = stack[--top];
        float4 box = nodes[node];
        if (node >= leaves)
            sum += box.w;
        else if (node < 8 || fabs(box.x - q) < 0.3f)
            stack[top++] = 2 * node, stack[top++] = 2 * node + 1;
    }
    out[i] = sum;
}

__kernel void euler_fluxes(__global const int *sides, __global const float *normals,
                           __global const float *state, __global float *change, int n) {
    int i = get_global_id(0);
    float own[5], total[5] = {0};
    for (int k = 0; k < 5; k++)
        own[k] = state[k * n + i] + 1;
    float pressure =
        0.4f * (own[4] + (own[1] * own[1] + own[2] * own[2] + own[3] * own[3]) / own[0]);
    for (int s = 0; s < 4; s++) {
        int j = (i + sides[s * n + i]) % n;
        float other[5], speed = 0;
        for (int k = 0; k < 5; k++)
            other[k] = state[k * n + j] + 1;
        for (int k = 0; k < 3; k++)
            speed += normals[(s * 3 + k) * n + i] * other[k + 1] / other[0];
        float sound = sqrt(1.4f * pressure / own[0]) + sqrt(other[4] / other[0]);
        for (int k = 0; k < 5; k++)
            total[k] += speed * (own[k] + other[k]) + sound * (own[k] - other[k]);
    }
    for (int k = 0; k < 5; k++)
        change[k * n + i] = total[k];
}

__kernel void red_black(__global double *u, __global const double *f, int colour, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = (z * n + y) * n + x;
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1 && (x + y + z) % 2 == colour)
        u[i] = (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - f[i]) / 6;
}

__kernel void march_planes(__global const float *in, __global const float *power,
                           __global float *out, int layers, int n) {
    int x = get_global_id(0), y = get_global_id(1), c = y * n + x;
    int w = x ? -1 : 0, e = x < n - 1, s = y ? -n : 0, t = y < n - 1 ? n : 0;
    float below = in[c], here = below;
    for (int z = 0; z < layers - 1; z++, c += n * n) {
        float above = in[c + n * n];
        out[c] = 0.4f * here + power[c] +
                 0.1f * (in[c + w] + in[c + e] + in[c + s] + in[c + t] + below + above);
        below = here, here = above;
    }
}

__kernel void reaction_rates(__global const double *state, __global const double *table,
                             __global double *rates, int n) {
    int i = get_global_id(0);
    double amounts[12], change[12] = {0}, heat = 1 + state[i];
    for (int k = 0; k < 12; k++)
        amounts[k] = state[(k + 1) * n + i];
#pragma unroll
    for (int r = 0; r < 24; r++) {
        double rate = exp(table[r] * log(heat) - table[24 + r] / heat) * amounts[r % 12] *
                      amounts[(5 * r + 1) % 12];
        change[r % 12] -= rate, change[(7 * r + 3) % 12] += rate;
    }
    for (int k = 0; k < 12; k++)
        rates[k * n + i] = change[k];
}

__kernel void solve_small(__global const float *systems, __global float *out, int n) {
    float a[16][17];
    size_t i = get_global_id(0);
    for (int r = 0; r < n; r++)
        for (int c = 0; c <= n; c++)
            a[r][c] = systems[(i * n + r) * (n + 1) + c] + (r == c) * n;
    for (int p = 0; p < n; p++)
        for (int r = 0; r < n; r++) {
            float factor = r == p ? 0 : a[r][p] / a[p][p];
            for (int c = p; c <= n; c++)
                a[r][c] -= factor * a[p][c];
        }
    for (int r = 0; r < n; r++)
        out[i * n + r] = a[r][n] / a[r][r];
}

__kernel void eliminate_tile(__global const float *in, __global float *out) {
    __local float a[32][33];
    int t = get_local_id(0), base = get_group_id(0) * 1024;
    for (int r = 0; r < 32; r++)
        a[r][t] = in[base + r * 32 + t] + (r == t) * 32;
    for (int p = 0; p < 31; p++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t > p) {
            a[t][p] /= a[p][p];
            for (int c = p + 1; c < 32; c++)
                a[t][c] -= a[t][p] * a[p][c];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int r = 0; r < 32; r++)
        out[base + r * 32 + t] = a[r][t];
}

__kernel void scan_up_down(__global const int *in, __global int *out) {
    __local int data[512];
    int t = get_local_id(0), base = get_group_id(0) * 512, apart = 1;
    data[2 * t] = in[base + 2 * t], data[2 * t + 1] = in[base + 2 * t + 1];
    for (int active = 256; active > 0; active /= 2, apart *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active)
            data[apart * (2 * t + 2) - 1] += data[apart * (2 * t + 1) - 1];
    }
    if (t == 0)
        data[511] = 0;
    for (int active = 1; active < 512; active *= 2) {
        apart /= 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active) {
            int left = apart * (2 * t + 1) - 1, right = left + apart, kept = data[left];
            data[left] = data[right], data[right] += kept;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + 2 * t] = data[2 * t], out[base + 2 * t + 1] = data[2 * t + 1];
}

__kernel void chacha_blocks(__global uint *out, int rounds) {
    uint x[16], id = get_global_id(0);
    for (int i = 0; i < 16; i++)
        x[i] = id * i + 0x61707865;
    for (int r = 0; r < rounds; r++)
#pragma unroll
        for (int q = 0; q < 8; q++) {
            int a = q % 4, b = 4 + (q + q / 4) % 4, c = 8 + (q + q / 4 * 2) % 4,
                d = 12 + (q + q / 4 * 3) % 4;
            x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 16u), x[c] += x[d];
            x[b] = rotate(x[b] ^ x[c], 12u), x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 8u);
            x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7u);
        }
    for (int i = 0; i < 16; i++)
        out[id * 16 + i] = x[i];
}

__kernel void hash_records(__global const uchar *text, __global ulong *out, int length) {
    ulong hash = 14695981039346656037ul;
    for (int k = 0; k < length; k++)
        hash = (hash ^ text[(size_t)get_global_id(0) * length + k]) * 1099511628211ul;
    out[get_global_id(0)] = hash;
}

__kernel void run_automaton(__global const uchar *text, __global const int *moves,
                            __global int *out, int length) {
    int state = 0, accepted = 0;
    for (int k = 0; k < length; k++) {
        state = moves[state * 256 + text[(size_t)get_global_id(0) * length + k]];
        accepted += state == 3;
    }
    out[get_global_id(0)] = accepted;
}

__kernel void encode_base64(__global const uchar *in, __global uchar *out) {
    size_t i = get_global_id(0);
    uint bits = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
    for (int k = 0; k < 4; k++) {
        uint v = bits >> (18 - 6 * k) & 63;
        out[4 * i + k] = v < 26 ? 'A' + v : v < 52 ? 'a' + v - 26 : v < 62 ? '0' + v - 52 : '+';
    }
}

__kernel void shell_sort(__global const float *in, __global float *out, int size) {
    float v[64];
    int i = get_global_id(0), n = get_global_size(0);
    for (int k = 0; k < size; k++)
        v[k] = in[k * n + i];
    for (int gap = size / 2; gap > 0; gap /= 2)
        for (int k = gap; k < size; k++) {
            float kept = v[k];
            int at = k;
            for (; at >= gap && v[at - gap] > kept; at -= gap)
                v[at] = v[at - gap];
            v[at] = kept;
        }
    out[i] = v[size / 2];
}

__kernel void spread_labels(__global const int *starts, __global const int *targets,
                            __global const int *labels, __global int *next, __global int *changed) {
    int v = get_global_id(0), least = labels[v];
    for (int e = starts[v]; e < starts[v + 1]; e++)
        least = min(least, labels[targets[e]]);
    if (least < labels[v]) {
        next[v] = least;
        *changed = 1;
    }
}

__kernel void search_nodes(__global const int *keys, __global const int *wanted, __global int *out,
                           int levels) {
    __local int node;
    int t = get_local_id(0), key = wanted[get_group_id(0)];
    node = 0;
    for (int level = 0; level < levels; level++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int here = node, seen = keys[here * 128 + t];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t == (key >> level) % 128)
            node = seen;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0)
        out[get_group_id(0)] = node;
}

typedef struct {
    float position[3], velocity[3], mass;
    int kind;
    float spare[3];
} Body;

__kernel void steer_bodies(__global const Body *in, __global Body *out, int others) {
    int i = get_global_id(0);
    Body own = in[i];
    for (int j = 0; j < others; j++) {
        float d[3], r2 = 0.01f;
        for (int k = 0; k < 3; k++)
            d[k] = in[j].position[k] - own.position[k], r2 += d[k] * d[k];
        if (r2 < 0.2f)
            for (int k = 0; k < 3; k++)
                own.velocity[k] += in[j].mass * d[k] / sqrt(r2);
    }
    out[i] = own;
}

__kernel void fourier_points(__global const float *samples, __global float2 *out, int count) {
    int k = get_global_id(0);
    float re = 0, im = 0;
    for (int t = 0; t < count; t++) {
        float angle = 2 * 3.14159265358979 * k * t / get_global_size(0);
        re += samples[t] * cos(angle), im -= samples[t] * sin(angle);
    }
    out[k] = FLOAT2(re, im);
}

__kernel void rank_update(__global const float *a, __global float *c, float alpha, int depth,
                          int n) {
    int j = get_global_id(0), i = get_global_id(1);
    c[i * n + j] *= 0.5f;
    for (int k = 0; k < depth; k++)
        c[i * n + j] += alpha * a[i * depth + k] * a[j * depth + k];
}

__kernel void sum_by_one(__global const float *in, __global float *out, int n) {
    if (get_global_id(0) == 0) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += in[i * 64] * in[i * 64];
        out[0] = sqrt(sum);
    }
}
