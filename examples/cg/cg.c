/* cg [MATRIX.mtx | GRID-SIDE]: conjugate gradients with a Jacobi preconditioner, in plain C.
   The products run on the GPU if there is one; cg_gpu.cu also keeps the vectors there. */
#include "system.h"

#include <stdlib.h>

static double dot(int64_t size, const double *u, const double *v) {
    double sum = 0;
    for (int64_t i = 0; i < size; i++)
        sum += u[i] * v[i];
    return sum;
}

/* From x = 0. Returns the number of iterations. */
static int64_t solve(const System *system, ww_spmv_plan *plan, double *x) {
    int64_t size = system->a.rows, iteration = 0;
    double *r = allocate(4 * size, sizeof *r), *z = r + size, *p = z + size, *a_p = p + size;
    for (int64_t i = 0; i < size; i++) {
        r[i] = system->b[i];
        p[i] = z[i] = system->inverse_diagonal[i] * r[i];
    }
    double r_z = dot(size, r, z), goal = TOLERANCE * TOLERANCE * dot(size, r, r);
    for (; iteration < system->max_iterations && dot(size, r, r) > goal; iteration++) {
        ww_error error;
        check(ww_spmv_apply_host(plan, 1, p, 0, a_p, &error), &error);
        double step = r_z / dot(size, p, a_p), previous_r_z = r_z;
        for (int64_t i = 0; i < size; i++) {
            x[i] += step * p[i];
            r[i] -= step * a_p[i];
            z[i] = system->inverse_diagonal[i] * r[i];
        }
        r_z = dot(size, r, z);
        for (int64_t i = 0; i < size; i++)
            p[i] = z[i] + r_z / previous_r_z * p[i];
    }
    free(r);
    return iteration;
}

int main(int argc, char **argv) {
    System system = system_from_arguments(argc, argv);
    ww_spmv_plan *plan;
    ww_error error;
    check(ww_spmv_create(&system.a, NULL, &plan, &error), &error);

    double *x = allocate(system.a.rows, sizeof *x), start = seconds_now();
    int64_t iterations = solve(&system, plan, x);
    int status = system_conclude(&system, x, plan, iterations, seconds_now() - start);
    ww_spmv_destroy(plan);
    free(x);
    return status;
}
