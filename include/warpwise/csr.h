/* A sparse matrix in compressed sparse row (CSR) form. */
#ifndef WARPWISE_CSR_H
#define WARPWISE_CSR_H

#include <stddef.h>
#include <stdint.h>

/* The most rows, columns or entries that a matrix may have. */
#define WW_CSR_MAX_SIZE INT32_MAX

typedef enum ww_precision { WW_DOUBLE = 0, WW_FLOAT } ww_precision;
typedef enum ww_memory { WW_HOST_MEMORY = 0, WW_GPU_MEMORY } ww_memory;

static inline size_t ww_precision_bytes(ww_precision precision) {
    return precision == WW_FLOAT ? sizeof(float) : sizeof(double);
}

/* Row r holds the entries from row_offsets[r] up to row_offsets[r + 1]. Indices count from 0.
   Within a row, columns may come in any order, and may repeat. */
typedef struct ww_csr {
    int64_t rows, cols, nnz;
    const int32_t *row_offsets; /* rows + 1, from 0 to nnz */
    const int32_t *columns;     /* nnz */
    const void *values;         /* nnz */
    ww_precision precision;     /* of the values */
    ww_memory memory;           /* where the three arrays are */
} ww_csr;

#endif
