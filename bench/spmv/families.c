#include "families.h"

#include "base/pool.h"
#include "base/util.h"
#include "patterns.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const char *family_name(bool held_out, size_t index) {
    return (held_out ? HELD_OUT_FAMILIES : TUNING_FAMILIES)[index].name;
}

enum { BANDS = 512 };

typedef struct {
    const Family *family;
    atomic_uint next_band;
    Columns bands[BANDS];
    int32_t *lengths;
} Generation;

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Sorts the columns from `start` on and drops repeats. Returns how many remain. */
static int32_t finish_row(Columns *columns, size_t start) {
    if (columns->count == start)
        return 0;
    int32_t *row = columns->items + start, kept = 1;
    size_t count = columns->count - start;
    qsort(row, count, sizeof *row, compare_columns);
    for (size_t i = 1; i < count; i++)
        if (row[i] != row[kept - 1])
            row[kept++] = row[i];
    columns->count = start + kept;
    return kept;
}

static void generate_bands(void *context, unsigned worker, unsigned workers) {
    (void)worker, (void)workers;
    Generation *generation = context;
    const Family *family = generation->family;
    int band_rows = (int)ceil_div(family->rows, BANDS);
    for (unsigned band; (band = generation->next_band++) < BANDS;) {
        Row row = {.index = band * band_rows, .cols = family->cols};
        for (int end = MIN(row.index + band_rows, family->rows); row.index < end; row.index++) {
            size_t start = row.columns.count;
            row.random = random_mix(row.index);
            family->fill(&row);
            generation->lengths[row.index] = finish_row(&row.columns, start);
        }
        generation->bands[band] = row.columns;
    }
}

static ww_csr generate(const Family *family) {
    int32_t *offsets = allocate(family->rows + 1, sizeof *offsets);
    Generation generation = {.family = family, .lengths = offsets + 1};
    pool_run(0, generate_bands, &generation);
    for (int row = 0; row < family->rows; row++)
        offsets[row + 1] += offsets[row];
    int32_t *columns = allocate(offsets[family->rows], sizeof *columns), *end = columns;
    for (const Columns *band = generation.bands; band < generation.bands + BANDS; band++) {
        if (band->count)
            end = mempcpy(end, band->items, band->count * sizeof *end);
        free(band->items);
    }
    return (ww_csr){.rows = family->rows,
                    .cols = family->cols,
                    .nnz = end - columns,
                    .row_offsets = offsets,
                    .columns = columns};
}

static const Family *find(const Family *family, const char *name) {
    while (family->name && strcmp(family->name, name) != 0)
        family++;
    return family->name ? family : NULL;
}

bool family_generate(const char *name, ww_csr *matrix, bool *large) {
    const Family *family = find(TUNING_FAMILIES, name);
    if (!family && !(family = find(HELD_OUT_FAMILIES, name)))
        return false;
    *matrix = generate(family);
    *large = family->large;
    return true;
}
