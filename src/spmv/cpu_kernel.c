#include "spmv/cpu_bands.h"

/* Without fused multiply-adds, every processor gives the same bits. */
#pragma STDC FP_CONTRACT OFF

/* Functions that return vectors are always inlined, so their calling convention does not matter. */
#pragma GCC diagnostic ignored "-Wpsabi"

#ifdef __x86_64__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    bool is_narrow; /* a constant, once inlined */
    const uint16_t *narrow;
    const int32_t *wide;
} Columns;

INLINE size_t column_at(Columns columns, size_t entry) {
    return columns.is_narrow ? columns.narrow[entry] : (uint32_t)columns.wide[entry];
}

#define Real float
#define NAME(stem) stem##_float
#include "spmv/cpu_kernel_template.h"

#define Real double
#define NAME(stem) stem##_double
#include "spmv/cpu_kernel_template.h" // NOLINT(readability-duplicate-include)
