/* The CPU's method `auto`. Rows are cut into bands, which threads take one at a time. The values
   stay where they are; a band may have narrower columns, and an order for its rows. */
#ifndef WW_SPMV_CPU_BANDS_H
#define WW_SPMV_CPU_BANDS_H

#include "base/vector.h"
#include "spmv/layout.h"

#include <warpwise/csr.h>

enum { BAND_ROWS = 256 };

typedef struct {
    int32_t first_row, rows;
    int32_t column_base;
    const uint16_t *narrow; /* its columns less the base; NULL where they do not fit */
    /* Its rows by length, so that the processor foresees where each ends; NULL where it would. */
    const uint8_t *order;
} Band;

typedef struct {
    VECTOR(Band) bands;
    void *memory;      /* for all `narrow` and `order` */
    size_t used_bytes; /* the rest is never touched, and so takes no pages */
} Banding;

/* False when memory runs out. Free the result either way. */
bool banding_make(const ww_csr *matrix, unsigned threads, Banding *banding);
void banding_free(Banding *banding);

void band_multiply_float(const ww_csr *matrix, const Band *band, const Product *product);
void band_multiply_double(const ww_csr *matrix, const Band *band, const Product *product);

#endif
