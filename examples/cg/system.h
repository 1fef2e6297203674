/* What both solvers share: the system A x = b to solve, and the verdict on a solution. */
#ifndef WW_EXAMPLES_CG_SYSTEM_H
#define WW_EXAMPLES_CG_SYSTEM_H

#include <warpwise/spmv.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TOLERANCE 1e-10 /* of the residual's norm, relative to that of b */

typedef struct {
    ww_csr a;
    double *b;                /* such that x is all ones */
    double *inverse_diagonal; /* the Jacobi preconditioner */
    int64_t max_iterations;
} System;

/* The argument names a symmetric positive definite Matrix Market file, or the side of a square
   grid for Poisson's equation. */
System system_from_arguments(int argc, char **argv);

/* Checks x without the library, prints the outcome, frees the system and gives the exit status. */
int system_conclude(System *system, const double *x, const ww_spmv_plan *plan, int64_t iterations,
                    double seconds);

/* These two exit on failure. */
void *allocate(int64_t count, size_t size);
void check(ww_status status, const ww_error *error);

double seconds_now(void);

#ifdef __cplusplus
}
#endif

#endif
