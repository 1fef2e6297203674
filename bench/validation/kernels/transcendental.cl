FUNCTION float normal_cdf(float x) { return 0.5f * (1 + erf(x * 0.70710678f)); }

__kernel void price_options(__global const float *spots, __global const float *years,
                            __global float *calls, __global float *puts, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float spot = 50 + 100 * spots[i], t = 0.1f + years[i], strike = 100, rate = 0.02f;
    float spread = 0.3f * sqrt(t), discounted = strike * exp(-rate * t);
    float d1 = (log(spot / strike) + (rate + 0.045f) * t) / spread, d2 = d1 - spread;
    calls[i] = spot * normal_cdf(d1) - discounted * normal_cdf(d2);
    puts[i] = calls[i] - spot + discounted;
}

__kernel void recurrent_tanh(__global const float *in, __global float *out, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float x = in[i], state = 0;
    for (int step = 0; step < steps; step++)
        state = tanh(x + 0.5f * state) / (1 + exp(-state));
    out[i] = state;
}

__kernel void fourier_series(__global const float *weights, __global float *out, int terms, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float angle = 6.2831853f * i / n, sum = 0;
    for (int k = 0; k < terms; k++)
        sum += weights[2 * k] * cos(k * angle) + weights[2 * k + 1] * sin(k * angle);
    out[i] = sum;
}

__kernel void gravity(__global const float4 *bodies, __global float4 *pulls, int sources, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float4 self = bodies[i], pull = self;
    for (int j = 0; j < sources; j++) {
        float4 other = bodies[j];
        float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float strength = other.w * inverse * inverse * inverse;
        pull.x += strength * dx;
        pull.y += strength * dy;
        pull.z += strength * dz;
    }
    pulls[i] = pull;
}

__kernel void tone_map(__global const float *in, __global float *out, float gamma, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = pow(in[i], gamma) + 0.1f * pow(1.5f - in[i], 1 / gamma) + log(1 + in[i]);
}

__kernel void gaussian_paths(__global const uint *seeds, __global float *out, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint state = seeds[i];
    float price = 1;
    for (int step = 0; step < steps; step++) {
        state = state * 1664525u + 1013904223u;
        float radius = sqrt(-2 * log(((state >> 8) + 1) * 0x1p-24f));
        state = state * 1664525u + 1013904223u;
        price *= exp(0.01f * radius * cos((state >> 8) * 3.7450703e-7f));
    }
    out[i] = price;
}

__kernel void ripples(__global float *out, int sources, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int k = 1; k <= sources; k++)
        sum += native_sin(0.01f * k * x) * native_cos(0.02f * k * y) * native_exp(-0.001f * k * x);
    out[y * n + x] = sum;
}

__kernel void great_circles(__global const float *latitudes, __global const float *longitudes,
                            __global float *out, int n) {
    int i = get_global_id(0), j = get_global_id(1);
    if (i >= n || j >= n)
        return;
    float north = sin(0.5f * (latitudes[i] - latitudes[j]));
    float east = sin(0.5f * (longitudes[i] - longitudes[j]));
    float a = north * north + cos(latitudes[i]) * cos(latitudes[j]) * east * east;
    out[j * n + i] = 12742 * atan2(sqrt(a), sqrt(1 - a));
}

__kernel void potential_map(__global const float4 *atoms, __global float *out, int count, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int k = 0; k < count; k++) {
        float dx = 0.001f * x - atoms[k].x, dy = 0.001f * y - atoms[k].y, dz = atoms[k].z;
        sum += atoms[k].w / sqrt(dx * dx + dy * dy + dz * dz);
    }
    out[y * n + x] = sum;
}

__kernel void bilateral(__global const float *in, __global float *out, int radius, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < radius || y < radius || x >= n - radius || y >= n - radius)
        return;
    float centre = in[y * n + x], sum = 0, weights = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            float value = in[(y + dy) * n + x + dx], change = value - centre;
            float weight = exp(-0.1f * (dx * dx + dy * dy) - 8 * change * change);
            sum += weight * value;
            weights += weight;
        }
    out[y * n + x] = sum / weights;
}
