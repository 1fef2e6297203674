__kernel void daxpy(__global const double *x, __global const double *y, __global double *out,
                    int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = 1.5 * x[i] + y[i];
}

__kernel void dgemm(__global const double *a, __global const double *b, __global double *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= n || row >= n)
        return;
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__kernel void chebyshev(__global const double *in, __global double *out, int degree, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double x = in[i], before = 1, now = x, sum = 0;
    for (int k = 0; k < degree; k++) {
        double next = 2 * x * now - before;
        before = now;
        now = next;
        sum += 0.5 * now;
    }
    out[i] = sum;
}

__kernel void log_likelihood(__global const double *samples, __global const double *means,
                             __global double *out, int components, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double density = 0;
    for (int k = 0; k < components; k++) {
        double z = samples[i] - means[k];
        density += exp(-0.5 * z * z);
    }
    out[i] = log(density);
}

__kernel void pair_energy(__global const double *x, __global const double *y,
                          __global double *energies, int others, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double energy = 0;
    for (int j = 0; j < others; j++) {
        double dx = x[i] - x[j], dy = y[i] - y[j];
        energy += 1 / sqrt(dx * dx + dy * dy + 1e-3);
    }
    energies[i] = energy;
}

__kernel void poisson(__global const double *u, __global const double *source,
                      __global double *next, int n) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        next[i] = (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - source[i] / (n * n)) / 4;
}

__kernel void solve_kepler(__global const double *anomalies, __global double *out, int steps,
                           int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double mean = 6 * anomalies[i], e = mean;
    for (int step = 0; step < steps; step++)
        e -= (e - 0.3 * sin(e) - mean) / (1 - 0.3 * cos(e));
    out[i] = e;
}

__kernel void lorenz(__global const double *starts, __global double *out, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double x = starts[i], y = 1, z = 1, dt = 0.002;
    for (int step = 0; step < steps; step++) {
        double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 8.0 / 3 * z;
        x += dt * dx;
        y += dt * dy;
        z += dt * dz;
    }
    out[i] = x + y + z;
}

__kernel void integrate_arctan(__global double *sums, int slices, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    double width = 1.0 / n / slices, sum = 0;
    for (int k = 0; k < slices; k++) {
        double x = ((double)i * slices + k + 0.5) * width;
        sum += 4 / (1 + x * x);
    }
    sums[i] = sum * width;
}

/* Single precision with double literals, as it is often written by mistake. */
__kernel void damped_mixed(__global const float *in, __global float *out, int steps, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float position = in[i], speed = 0;
    for (int step = 0; step < steps; step++) {
        speed = 0.99 * speed - 0.01 * position;
        position += 0.1 * speed;
    }
    out[i] = position;
}
