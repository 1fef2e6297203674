#include "system.h"

#include <warpwise/matrix_market.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DEFAULT_SIDE = 256, MAX_SIDE = 20000 };

static _Noreturn void stop(const char *message) {
    fprintf(stderr, "cg: %s\n", message);
    exit(2);
}

void *allocate(int64_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        stop("out of memory");
    return memory;
}

void check(ww_status status, const ww_error *error) {
    if (status != WW_OK)
        stop(error->message);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The five-point Laplacian. */
static ww_csr poisson(int side) {
    static const int STEPS[5][2] = {{-1, 0}, {0, -1}, {0, 0}, {0, 1}, {1, 0}};
    int size = side * side, count = 0;
    int32_t *offsets = allocate(size + 1, sizeof *offsets),
            *columns = allocate(5L * size, sizeof *columns);
    double *values = allocate(5L * size, sizeof *values);
    for (int row = 0; row < size; row++) {
        for (int step = 0; step < 5; step++) {
            int i = row / side + STEPS[step][0], j = row % side + STEPS[step][1];
            if (i < 0 || i >= side || j < 0 || j >= side)
                continue;
            columns[count] = i * side + j;
            values[count++] = i * side + j == row ? 4 : -1;
        }
        offsets[row + 1] = count;
    }
    return (ww_csr){.rows = size,
                    .cols = size,
                    .nnz = count,
                    .row_offsets = offsets,
                    .columns = columns,
                    .values = values};
}

static ww_csr matrix_from_arguments(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && strncmp(argv[1], "--", 2) == 0))
        stop("give a Matrix Market file, or the side of a grid");
    char *end = "";
    long side = argc == 2 ? strtol(argv[1], &end, 10) : DEFAULT_SIDE;
    if (!*end && (side < 1 || side > MAX_SIDE))
        stop("the side of the grid goes from 1 to 20000");
    if (!*end)
        return poisson((int)side);
    ww_csr matrix;
    ww_error error;
    check(ww_mm_read(argv[1], NULL, &matrix, &error), &error);
    if (matrix.rows != matrix.cols || matrix.rows == 0)
        stop("the matrix must be square, and not empty");
    return matrix;
}

System system_from_arguments(int argc, char **argv) {
    ww_csr a = matrix_from_arguments(argc, argv);
    System system = {a, allocate(a.rows, sizeof(double)), allocate(a.rows, sizeof(double)),
                     10 * a.rows};
    const double *values = a.values;
    for (int row = 0; row < a.rows; row++) {
        double diagonal = 0;
        for (int entry = a.row_offsets[row]; entry < a.row_offsets[row + 1]; entry++) {
            system.b[row] += values[entry];
            diagonal += a.columns[entry] == row ? values[entry] : 0;
        }
        if (!(diagonal > 0))
            stop("the matrix is not positive definite: its diagonal is not all positive");
        system.inverse_diagonal[row] = 1 / diagonal;
    }
    return system;
}

int system_conclude(System *system, const double *x, const ww_spmv_plan *plan, int64_t iterations,
                    double seconds) {
    const ww_csr *a = &system->a;
    double residual_squared = 0, b_squared = 0;
    for (int row = 0; row < a->rows; row++) {
        double residual = system->b[row];
        for (int entry = a->row_offsets[row]; entry < a->row_offsets[row + 1]; entry++)
            residual -= ((const double *)a->values)[entry] * x[a->columns[entry]];
        residual_squared += residual * residual;
        b_squared += system->b[row] * system->b[row];
    }
    double residual = sqrt(residual_squared / b_squared);
    /* The solver's own residual drifts a little from the true one. */
    int converged = residual <= 10 * TOLERANCE;
    ww_spmv_info info;
    ww_spmv_describe(plan, &info);
    printf("%lld unknowns, %lld entries, on %s\n%s after %lld iterations in %.3g s: relative "
           "residual %.2g\n",
           (long long)a->rows, (long long)a->nnz, info.device_name,
           converged ? "converged" : "did not converge", (long long)iterations, seconds, residual);
    ww_mm_free(&system->a);
    free(system->b);
    free(system->inverse_diagonal);
    return !converged;
}
