/* Heat spreading over a plate, for `warpwise advise examples/advise/heat.c -- SIZE STEPS`. It has a
   parallel stencil, a reduction, and two loops that cannot be ported. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void roughen(int cells, float *plate) {
    unsigned state = 1;
    for (int i = 0; i < cells; i++) {
        state = state * 1664525u + 1013904223u;
        plate[i] = (float)(state >> 24);
    }
}

static void smooth(int n, const float *from, float *to) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            to[y * n + x] = 0.25f * (from[(y - 1) * n + x] + from[(y + 1) * n + x] +
                                     from[y * n + x - 1] + from[y * n + x + 1]);
}

static double radiation(int cells, const float *plate) {
    double sum = 0;
    for (int i = 0; i < cells; i++)
        sum += pow(plate[i] + 273.15, 3.9);
    return sum;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 500;
    int steps = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 50;
    float *plate = n > 0 && n <= 30000 ? calloc((size_t)n * n, sizeof *plate) : NULL;
    float *spare = plate ? calloc((size_t)n * n, sizeof *spare) : NULL;
    if (spare) {
        roughen(n * n, plate);
        for (int step = 0; step < steps; step++)
            smooth(n, step % 2 ? spare : plate, step % 2 ? plate : spare);
        printf("radiation: %g\n", radiation(n * n, steps % 2 ? spare : plate));
    }
    int status = !spare;
    free(plate);
    free(spare);
    return status;
}
