__kernel void horner(__global const float *in, __global float *out, int degree, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float x = in[i], sum = 1;
    for (int k = 0; k < degree; k++)
        sum = sum * x + 0.25f;
    out[i] = sum;
}

__kernel void estimate_pi(__global int *hits, int samples, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint state = i * 2654435761u + 1;
    int inside = 0;
    for (int k = 0; k < samples; k++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        float x = (state & 0xffff) * 0x1p-16f, y = (state >> 16) * 0x1p-16f;
        inside += x * x + y * y < 1;
    }
    hits[i] = inside;
}

__kernel void mix_rounds(__global const uint *in, __global uint *out, int rounds, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint a = in[i], b = i, c = 0x9e3779b9u, d = ~a;
    for (int round = 0; round < rounds; round++) {
        a += b;
        d = rotate(d ^ a, 16u);
        c += d;
        b = rotate(b ^ c, 12u) * 0x85ebca6bu;
    }
    out[i] = a ^ b ^ c ^ d;
}

__kernel void nearest_code(__global const uint *queries, __global const uint *codes,
                           __global int *distances, int count, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint low = queries[2 * i], high = queries[2 * i + 1];
    int best = 64;
    for (int k = 0; k < count; k++)
        best = min(best, (int)(popcount(low ^ codes[2 * k]) + popcount(high ^ codes[2 * k + 1])));
    distances[i] = best;
}

__kernel void modular_power(__global const uint *bases, __global uint *out, int modulus, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    ulong base = bases[i] % modulus, result = 1;
    for (int exponent = modulus - 2; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = result * base % modulus;
        base = base * base % modulus;
    }
    out[i] = result;
}

__kernel void assign_clusters(__global const float *points, __global const float *centres,
                              __global int *labels, int clusters, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float best = 1e30f;
    int label = 0;
    for (int c = 0; c < clusters; c++) {
        float sum = 0;
        for (int k = 0; k < 8; k++) {
            float difference = points[k * n + i] - centres[c * 8 + k];
            sum += difference * difference;
        }
        if (sum < best) {
            best = sum;
            label = c;
        }
    }
    labels[i] = label;
}
