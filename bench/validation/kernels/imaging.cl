/* Images and rendering. For the blind set only. */

__kernel void median_filter(__global const uchar *in, __global uchar *out, int side) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1)
        return;
    uchar window[9];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = in[(y + dy) * side + x + dx];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) {
                uchar kept = window[i];
                window[i] = window[j];
                window[j] = kept;
            }
    out[y * side + x] = window[4];
}

__kernel void resize_rgb(__global const uchar *in, __global uchar *out, int from, int to) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= to || y >= to)
        return;
    float u = x * (float)(from - 1) / to, v = y * (float)(from - 1) / to;
    int left = (int)floor(u), top = (int)floor(v);
    float a = u - left, b = v - top;
    for (int c = 0; c < 3; c++) {
        __global const uchar *p = in + 3 * (top * from + left) + c;
        out[3 * (y * to + x) + c] = (uchar)((1 - b) * ((1 - a) * p[0] + a * p[3]) +
                                            b * ((1 - a) * p[3 * from] + a * p[3 * from + 3]));
    }
}

__kernel void quantised_dct(__global const float *in, __global const float *basis,
                            __global short *out, int side) {
    __local float block[8][8], turned[8][8];
    int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * side + get_global_id(0);
    block[y][x] = in[at] * 255 - 128;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < 8; k++)
        sum += basis[y * 8 + k] * block[k][x];
    turned[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int k = 0; k < 8; k++)
        sum += turned[y][k] * basis[x * 8 + k];
    out[at] = (short)round(sum / (8 + 3 * (x + y)));
}

__kernel void stereo_match(__global const uchar *left, __global const uchar *right,
                           __global uchar *disparity, int range, int side) {
    int x = get_global_id(0), y = get_global_id(1), best = 0, least = 1 << 30;
    if (x < range + 2 || y < 2 || x >= side - 2 || y >= side - 2)
        return;
    for (int d = 0; d < range; d++) {
        int cost = 0;
        for (int j = -2; j <= 2; j++)
            for (int i = -2; i <= 2; i++)
                cost += abs(left[(y + j) * side + x + i] - right[(y + j) * side + x + i - d]);
        if (cost < least)
            least = cost, best = d;
    }
    disparity[y * side + x] = best;
}

__kernel void nv12_to_planes(__global const uchar *frame, __global float *planes, int side) {
    int x = get_global_id(0), y = get_global_id(1), area = side * side;
    if (x >= side || y >= side)
        return;
    int chroma = area + y / 2 * side + (x & ~1);
    float l = 1.164f * (frame[y * side + x] - 16), u = frame[chroma] - 128,
          v = frame[chroma + 1] - 128;
    planes[y * side + x] = clamp(l + 1.596f * v, 0.0f, 255.0f) / 255;
    planes[area + y * side + x] = clamp(l - 0.813f * v - 0.391f * u, 0.0f, 255.0f) / 255;
    planes[2 * area + y * side + x] = clamp(l + 2.018f * u, 0.0f, 255.0f) / 255;
}

__kernel void nonlocal_means(__global const float *in, __global float *out, int reach, int side) {
    int x = get_global_id(0), y = get_global_id(1), margin = reach + 1;
    if (x < margin || y < margin || x >= side - margin || y >= side - margin)
        return;
    float sum = 0, weights = 0;
    for (int v = y - reach; v <= y + reach; v++)
        for (int u = x - reach; u <= x + reach; u++) {
            float distance = 0;
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++) {
                    float d = in[(y + j) * side + x + i] - in[(v + j) * side + u + i];
                    distance += d * d;
                }
            float weight = native_exp(-distance * 2);
            sum += weight * in[v * side + u];
            weights += weight;
        }
    out[y * side + x] = sum / weights;
}

__kernel void back_project(__global const float *sinogram, __global float *image, int angles,
                           int side) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= side || y >= side)
        return;
    float sum = 0;
    for (int a = 0; a < angles; a++) {
        float angle = a * 3.14159265f / angles;
        float t = (x - side / 2) * native_cos(angle) + (y - side / 2) * native_sin(angle) + side;
        int bin = (int)t;
        sum += sinogram[a * 2 * side + bin] * (bin + 1 - t) +
               sinogram[a * 2 * side + bin + 1] * (t - bin);
    }
    image[y * side + x] = sum;
}

__kernel void hough_lines(__global const float *edges, __global int *votes, int side) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= side || y >= side || edges[y * side + x] < 0.97f)
        return;
    for (int degree = 0; degree < 180; degree++) {
        float angle = degree * 0.01745329f;
        atomic_inc(&votes[degree * 4 * side + 2 * side + (int)(x * cos(angle) + y * sin(angle))]);
    }
}

typedef struct {
    float x, y, z, radius, red, green, blue;
} Sphere;

__kernel void trace_spheres(__global const Sphere *spheres, __global uchar4 *pixels, int count,
                            int side) {
    int px = get_global_id(0), py = get_global_id(1);
    if (px >= side || py >= side)
        return;
    float ox = (float)px / side, oy = (float)py / side, oz = -1, dx = 0, dy = 0, dz = 1;
    float red = 0, green = 0, blue = 0, strength = 127;
    for (int bounce = 0; bounce < 4; bounce++, strength *= 0.5f) {
        float nearest = 1e9f;
        int hit = -1;
        for (int i = 0; i < count; i++) {
            float x = spheres[i].x - ox, y = spheres[i].y - oy, z = spheres[i].z - oz;
            float along = x * dx + y * dy + z * dz, r = spheres[i].radius * 0.1f;
            float inside = along * along - x * x - y * y - z * z + r * r;
            if (inside > 0) {
                float t = along - sqrt(inside);
                if (t > 1e-3f && t < nearest)
                    nearest = t, hit = i;
            }
        }
        if (hit < 0)
            break;
        Sphere s = spheres[hit];
        ox += nearest * dx, oy += nearest * dy, oz += nearest * dz;
        float nx = ox - s.x, ny = oy - s.y, nz = oz - s.z;
        float twice = 2 * (nx * dx + ny * dy + nz * dz) / (nx * nx + ny * ny + nz * nz);
        dx -= twice * nx, dy -= twice * ny, dz -= twice * nz;
        red += strength * s.red, green += strength * s.green, blue += strength * s.blue;
    }
    uchar4 pixel = {(uchar)red, (uchar)green, (uchar)blue, 255};
    pixels[py * side + px] = pixel;
}

__kernel void skin_vertices(__global const float *positions, __global const int4 *bones,
                            __global const float4 *weights, __global const float *matrices,
                            __global float *out, int count) {
    int v = get_global_id(0);
    if (v >= count)
        return;
    int4 b = bones[v];
    float4 w = weights[v];
    float x = positions[3 * v], y = positions[3 * v + 1], z = positions[3 * v + 2];
    for (int row = 0; row < 3; row++) {
        float m[4];
        for (int i = 0; i < 4; i++)
            m[i] = w.x * matrices[b.x * 12 + row * 4 + i] + w.y * matrices[b.y * 12 + row * 4 + i] +
                   w.z * matrices[b.z * 12 + row * 4 + i] + w.w * matrices[b.w * 12 + row * 4 + i];
        out[3 * v + row] = m[0] * x + m[1] * y + m[2] * z + m[3];
    }
}
