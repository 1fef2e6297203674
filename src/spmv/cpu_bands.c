#include "spmv/cpu_bands.h"

#include "base/memory.h"
#include "base/pool.h"
#include "base/util.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    BAND_ENTRIES = 4096, /* a band ends with the row that reaches this */
    LONG_ROW = 64,       /* from here on, a mispredicted end is a small part of a row's cost */
    ROWS_PER_CHANGE = 8, /* of length, below which sorting pays */
};

typedef struct {
    const ww_csr *matrix;
    Banding *banding;
    uint16_t *narrow; /* by entry */
    uint8_t *order;   /* by row */
    atomic_size_t used_bytes;
} Planning;

static bool cut_bands(const ww_csr *matrix, Banding *banding) {
    const int32_t *offsets = matrix->row_offsets;
    for (int32_t first = 0, rows; first < matrix->rows; first += rows) {
        rows = (int32_t)MIN(BAND_ROWS, matrix->rows - first);
        while (offsets[first + rows - 1] - offsets[first] >= BAND_ENTRIES)
            rows--;
        if (!vector_push(&banding->bands, (Band){.first_row = first, .rows = rows}))
            return false;
    }
    return true;
}

/* These two return the bytes that they used. */
static size_t narrow_columns(const Planning *planning, Band *band) {
    const int32_t *offsets = planning->matrix->row_offsets + band->first_row;
    const int32_t *columns = planning->matrix->columns + offsets[0];
    int32_t count = offsets[band->rows] - offsets[0], least = INT32_MAX, most = 0;
    for (int32_t i = 0; i < count; i++) {
        least = MIN(least, columns[i]);
        most = MAX(most, columns[i]);
    }
    if (count == 0 || most - least > UINT16_MAX)
        return 0;
    uint16_t *narrow = planning->narrow + offsets[0];
    for (int32_t i = 0; i < count; i++)
        narrow[i] = (uint16_t)(columns[i] - least);
    band->narrow = narrow;
    band->column_base = least;
    return count * sizeof *narrow;
}

static size_t order_rows(const Planning *planning, Band *band) {
    const int32_t *offsets = planning->matrix->row_offsets + band->first_row;
    uint8_t lengths[BAND_ROWS];
    unsigned starts[LONG_ROW + 2] = {0};
    int changes = 0;
    for (int row = 0; row < band->rows; row++) {
        lengths[row] = MIN(offsets[row + 1] - offsets[row], LONG_ROW);
        changes += row > 0 && lengths[row] != lengths[row - 1];
        starts[lengths[row] + 1]++;
    }
    if (changes * ROWS_PER_CHANGE <= band->rows)
        return 0;
    for (int length = 0; length < LONG_ROW; length++)
        starts[length + 1] += starts[length];
    uint8_t *order = planning->order + band->first_row;
    for (int row = 0; row < band->rows; row++)
        order[starts[lengths[row]]++] = row;
    band->order = order;
    return band->rows;
}

static void describe_bands(void *context, unsigned worker, unsigned workers) {
    Planning *planning = context;
    size_t count = planning->banding->bands.count, used = 0;
    for (size_t i = count * worker / workers; i < count * (worker + 1) / workers; i++) {
        Band *band = &planning->banding->bands.items[i];
        used += narrow_columns(planning, band) + order_rows(planning, band);
    }
    planning->used_bytes += used;
}

bool banding_make(const ww_csr *matrix, unsigned threads, Banding *banding) {
    *banding =
        (Banding){.memory = memory_alloc_large(matrix->nnz * sizeof(uint16_t) + matrix->rows)};
    if (!banding->memory || !cut_bands(matrix, banding))
        return false;
    uint16_t *narrow = banding->memory;
    Planning planning = {matrix, banding, narrow, (uint8_t *)(narrow + matrix->nnz), 0};
    pool_run(threads, describe_bands, &planning);
    banding->used_bytes = planning.used_bytes + banding->bands.capacity * sizeof(Band);
    return true;
}

void banding_free(Banding *banding) {
    free(banding->bands.items);
    free(banding->memory);
}
