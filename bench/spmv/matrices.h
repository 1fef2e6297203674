/* The matrices of the benchmarks: generated families, or Matrix Market files. */
#ifndef WW_BENCH_SPMV_MATRICES_H
#define WW_BENCH_SPMV_MATRICES_H

#include <warpwise/csr.h>

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A product to time, with its answer. Values and x are random and positive. */
typedef struct {
    const char *name;
    bool large; /* a family that does not fit in any cache */
    ww_csr matrix;
    void *x;
    double *expected; /* A x */
} Problem;

/* What `arguments` ask for: families and files, `--held-out`, or by default the families on which
   `auto` is tuned. NULL past the last one. */
const char *problem_name(char *const *arguments, size_t index);

/* `name` is a family or a file. Exits on failure, as does everything here. */
Problem problem_load(const char *name, ww_precision precision);
void problem_check(const Problem *problem, const char *method, const void *y);
void problem_free(Problem *problem);

typedef struct {
    double log_sum, least;
    int count;
} Speedups;

void speedups_add(Speedups *speedups, double speedup);
/* A comment line, if there are any. */
void speedups_print(const Speedups *speedups, const char *which);

void *allocate(size_t count, size_t size);
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#ifdef __cplusplus
}
#endif

#endif
