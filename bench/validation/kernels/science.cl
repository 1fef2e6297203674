/* Simulation and finance. For the blind set only. */

__kernel void lennard_jones(__global const float4 *restrict positions,
                            __global const int *restrict offsets, __global float4 *forces,
                            int neighbours, int atoms) {
    int i = get_global_id(0);
    if (i >= atoms)
        return;
    float4 p = positions[i];
    float fx = 0, fy = 0, fz = 0;
    for (int k = 0; k < neighbours; k++) {
        float4 q = positions[i + 1 + offsets[k * atoms + i]];
        float x = p.x - q.x, y = p.y - q.y, z = p.z - q.z, r2 = x * x + y * y + z * z;
        if (r2 < 0.6f) {
            float inverse = 1 / (r2 + 0.01f), sixth = inverse * inverse * inverse;
            float force = inverse * sixth * (48 * sixth - 24);
            fx += x * force, fy += y * force, fz += z * force;
        }
    }
    forces[i] = FLOAT4(fx, fy, fz, 0);
}

__kernel void collide_d3q27(__global const float *restrict from, __global float *restrict to,
                            int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= n)
        return;
    size_t cells = (size_t)n * n * n;
    float f[27], density = 0, ux = 0, uy = 0, uz = 0;
#pragma unroll
    for (int q = 0; q < 27; q++) {
        int cx = q % 3 - 1, cy = q / 3 % 3 - 1, cz = q / 9 - 1;
        f[q] = from[q * cells + ((z - cz + n) % n * n + (y - cy + n) % n) * n + (x - cx + n) % n];
        density += f[q], ux += cx * f[q], uy += cy * f[q], uz += cz * f[q];
    }
    ux /= density, uy /= density, uz /= density;
#pragma unroll
    for (int q = 0; q < 27; q++) {
        float along = 3 * ((q % 3 - 1) * ux + (q / 3 % 3 - 1) * uy + (q / 9 - 1) * uz);
        float rest = 1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy + uz * uz);
        to[q * cells + (z * n + y) * n + x] = f[q] + 1.2f * (density * rest / 27 - f[q]);
    }
}

__kernel void seismic_step(__global const float *in, __global float *out, int depth, int side) {
    __local float tile[16 + 8][32 + 8];
    int tx = get_local_id(0), ty = get_local_id(1), pitch = side + 8, plane = pitch * pitch;
    int at = (get_global_id(1) + 4) * pitch + get_global_id(0) + 4;
    float column[9];
    for (int i = 1; i < 9; i++)
        column[i] = in[at + (i - 1) * plane];
    at += 4 * plane;
    for (int z = 0; z < depth; z++, at += plane) {
        for (int i = 0; i < 8; i++)
            column[i] = column[i + 1];
        column[8] = in[at + 4 * plane];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ty < 4) {
            tile[ty][tx + 4] = in[at - 4 * pitch];
            tile[ty + 20][tx + 4] = in[at + 16 * pitch];
        }
        if (tx < 4) {
            tile[ty + 4][tx] = in[at - 4];
            tile[ty + 4][tx + 36] = in[at + 32];
        }
        tile[ty + 4][tx + 4] = column[4];
        barrier(CLK_LOCAL_MEM_FENCE);
        float value = -8.5f * column[4];
        for (int i = 1; i <= 4; i++)
            value +=
                1.6f / (i * i) *
                (column[4 - i] + column[4 + i] + tile[ty + 4 - i][tx + 4] +
                 tile[ty + 4 + i][tx + 4] + tile[ty + 4][tx + 4 - i] + tile[ty + 4][tx + 4 + i]);
        out[at] = value;
    }
}

__kernel void ising_sweep(__global const char *other, __global const char *own, __global char *next,
                          __global const uint *seeds, int n) {
    long site = get_global_id(0);
    int row = site / n, column = site % n;
    if (row >= n)
        return;
    int up = row ? row - 1 : n - 1, down = row + 1 < n ? row + 1 : 0;
    int beside = row % 2 ? (column + 1) % n : (column + n - 1) % n;
    int field = (other[up * n + column] & 2) + (other[down * n + column] & 2) + (other[site] & 2) +
                (other[row * n + beside] & 2) - 4;
    uint a = site, b = seeds[0], key = seeds[1];
    for (int i = 0; i < 10; i++, key += 0x9e3779b9) {
        ulong product = (ulong)a * 0xd256d193;
        a = (uint)(product >> 32) ^ key ^ b, b = (uint)product;
    }
    int spin = (own[site] & 2) - 1;
    next[site] = a * 0x1p-32f < exp(-0.88f * field * spin) ? 1 - spin : 1 + spin;
}

__kernel void binomial_put(__global const float *spots, __global float *prices, int steps) {
    __local float values[2][1025];
    int t = get_local_id(0), threads = get_local_size(0), now = 0;
    float spot = 50 + 50 * spots[get_group_id(0)], move = 0.3f * rsqrt((float)steps);
    for (int i = t; i <= steps; i += threads)
        values[0][i] = fmax(80 - spot * exp(move * (2 * i - steps)), 0.0f);
    for (int level = steps; level > 0; level--, now ^= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = t; i < level; i += threads)
            values[now ^ 1][i] = 0.501f * values[now][i + 1] + 0.498f * values[now][i];
    }
    if (t == 0)
        prices[get_group_id(0)] = values[now][0];
}

__kernel void fft_512(__global const float2 *in, __global float2 *out) {
    __local float2 data[512];
    int t = get_local_id(0), base = get_group_id(0) * 512;
    float2 a = in[base + t], b = in[base + t + 256];
    for (int span = 1; span < 512; span *= 2) {
        int k = t & (span - 1), to = (t - k) * 2 + k;
        float angle = -3.14159265f * k / span, c = native_cos(angle), s = native_sin(angle);
        float x = b.x * c - b.y * s, y = b.x * s + b.y * c;
        data[to] = FLOAT2(a.x + x, a.y + y);
        data[to + span] = FLOAT2(a.x - x, a.y - y);
        barrier(CLK_LOCAL_MEM_FENCE);
        a = data[t], b = data[t + 256];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[base + t] = a, out[base + t + 256] = b;
}

__kernel void batched_cholesky(__global const double *in, __global double *out, int n, int count) {
    int m = get_global_id(0);
    if (m >= count)
        return;
    double l[12][12];
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double sum = in[(size_t)(i * n + j) * count + m] + (i == j ? 2 * n : 0);
            for (int k = 0; k < j; k++)
                sum -= l[i][k] * l[j][k];
            l[i][j] = i == j ? sqrt(sum) : sum / l[j][j];
            out[(size_t)(i * n + j) * count + m] = l[i][j];
        }
}

typedef struct {
    double depth, along, across;
} Water;

FUNCTION Water water_flux(Water l, Water r) {
    double ul = l.along / l.depth, ur = r.along / r.depth;
    double speed = fmax(fabs(ul) + sqrt(9.81 * l.depth), fabs(ur) + sqrt(9.81 * r.depth));
    Water flux = {0.5 * (l.along + r.along - speed * (r.depth - l.depth)),
                  0.5 * (l.along * ul + r.along * ur +
                         4.905 * (l.depth * l.depth + r.depth * r.depth) -
                         speed * (r.along - l.along)),
                  0.5 * (l.across * ul + r.across * ur - speed * (r.across - l.across))};
    return flux;
}

FUNCTION Water turn(Water w) {
    Water turned = {w.depth, w.across, w.along};
    return turned;
}

__kernel void shallow_water(__global const Water *in, __global Water *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1)
        return;
    Water here = in[i], west = water_flux(in[i - 1], here), east = water_flux(here, in[i + 1]);
    Water south = water_flux(turn(in[i - n]), turn(here));
    Water north = water_flux(turn(here), turn(in[i + n]));
    here.depth -= 0.01 * (east.depth - west.depth + north.depth - south.depth);
    here.along -= 0.01 * (east.along - west.along + north.across - south.across);
    here.across -= 0.01 * (east.across - west.across + north.along - south.along);
    out[i] = here;
}

__kernel void assemble_loads(__global const int *corners, __global const float *xyz,
                             __global float *loads, int elements) {
    int e = get_global_id(0), node[4];
    if (e >= elements)
        return;
    float d[3][3];
    for (int i = 0; i < 4; i++)
        node[i] = corners[4 * e + i];
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            d[i][k] = xyz[3 * node[i + 1] + k] - xyz[3 * node[0] + k];
    float volume = d[0][0] * (d[1][1] * d[2][2] - d[1][2] * d[2][1]) -
                   d[0][1] * (d[1][0] * d[2][2] - d[1][2] * d[2][0]) +
                   d[0][2] * (d[1][0] * d[2][1] - d[1][1] * d[2][0]);
    for (int i = 0; i < 4; i++)
        atomic_add_float(&loads[node[i]], fabs(volume) / 24);
}

__kernel void fluid_density(__global const float4 *particles, __global const int *starts,
                            __global float *density, int n) {
    int i = get_global_id(0), cell = i / 8;
    if (cell >= n * n * n)
        return;
    float4 p = particles[i];
    float sum = 0;
    for (int z = max(cell / n / n - 1, 0); z <= min(cell / n / n + 1, n - 1); z++)
        for (int y = max(cell / n % n - 1, 0); y <= min(cell / n % n + 1, n - 1); y++)
            for (int x = max(cell % n - 1, 0); x <= min(cell % n + 1, n - 1); x++) {
                int other = (z * n + y) * n + x;
                for (int j = starts[other]; j < starts[other + 1]; j++) {
                    float4 q = particles[j];
                    float gap = 0.3f - (p.x - q.x) * (p.x - q.x) - (p.y - q.y) * (p.y - q.y) -
                                (p.z - q.z) * (p.z - q.z);
                    if (gap > 0)
                        sum += q.w * gap * gap * gap;
                }
            }
    density[i] = sum;
}
