#include "families.h"

#include "base/pool.h"
#include "base/random.h"
#include "base/util.h"
#include "base/vector.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef VECTOR(int32_t) Columns;

/* A row in the making. Columns may repeat, and those outside the matrix are dropped. */
typedef struct {
    int index, cols;
    uint64_t random;
    Columns columns;
} Row;

static void add(Row *row, int column) {
    if (column >= 0 && column < row->cols && !vector_push(&row->columns, column))
        fail("out of memory");
}

static int between(Row *row, int least, int most) {
    return least + (int)random_below(&row->random, most - least + 1);
}

static int near(Row *row, int reach) { return row->index + between(row, -reach, reach - 1); }
static int anywhere(Row *row) { return between(row, 0, row->cols - 1); }

static void grid_2d(Row *row) {
    static const int NEIGHBOURS[] = {-2000, -1, 0, 1, 2000};
    for (size_t i = 0; i < COUNT_OF(NEIGHBOURS); i++)
        add(row, row->index + NEIGHBOURS[i]);
}

static void grid_3d(Row *row) {
    for (int plane = -10000; plane <= 10000; plane += 10000)
        for (int line = -100; line <= 100; line += 100)
            for (int step = -1; step <= 1; step++)
                add(row, row->index + plane + line + step);
}

/* Three unknowns to a node, which share its 15 to 28 neighbours. */
static void finite_elements(Row *row) {
    int node = row->index / 3;
    row->random = random_mix(node);
    for (int left = between(row, 15, 28); left > 0; left--) {
        int neighbour = node + between(row, -1000, 999);
        for (int unknown = 0; unknown < 3; unknown++)
            add(row, 3 * neighbour + unknown);
    }
}

static void road(Row *row) {
    for (int left = between(row, 1, 4); left > 0; left--)
        add(row, near(row, 2000));
}

static void uniform(Row *row) {
    for (int left = 16; left > 0; left--)
        add(row, anywhere(row));
}

static void circuit(Row *row) {
    bool supply_rail = row->index % 200000 == 7;
    for (int left = supply_rail ? 300000 : between(row, 2, 7); left > 0; left--)
        add(row, supply_rail || between(row, 0, 7) == 0 ? anywhere(row) : near(row, 100));
}

static void linear_program(Row *row) {
    for (int left = between(row, 1, 650); left > 0; left--)
        for (int first = anywhere(row), column = first; column < first + 8; column++)
            add(row, column);
}

/* R-MAT with quadrants of 57, 19, 19 and 5 percent and 16 edges to a vertex, drawn row by row:
   edges arrive as a Poisson process, and each bit of the column depends on that of the row. */
static void rmat(Row *row) {
    enum { BITS = 20 };
    int ones = __builtin_popcount(row->index);
    double edges = 16.0 * (1 << BITS) * pow(0.24, ones) * pow(0.76, BITS - ones);
    while ((edges += log(1 - random_unit(&row->random))) > 0) {
        int column = 0;
        for (int bit = 0; bit < BITS; bit++)
            column |= (random_unit(&row->random) < (row->index >> bit & 1 ? 5.0 / 24 : 0.25))
                      << bit;
        add(row, column);
    }
}

static void tiny(Row *row) {
    for (int left = 12; left > 0; left--)
        add(row, near(row, 200));
}

typedef struct {
    const char *name;
    int rows, cols;
    void (*fill)(Row *row);
    bool large;
} Family;

static const Family FAMILIES[] = {
    {"grid-2d", 4000000, 4000000, grid_2d, true},
    {"grid-3d", 1000000, 1000000, grid_3d, true},
    {"fem", 600000, 600000, finite_elements, true},
    {"fem-small", 62000, 62000, finite_elements, false},
    {"road", 8000000, 8000000, road, true},
    {"uniform", 1000000, 1000000, uniform, true},
    {"circuit", 2000000, 2000000, circuit, true},
    {"wide-lp", 4284, 1100000, linear_program, true},
    {"rmat", 1 << 20, 1 << 20, rmat, true},
    {"tiny", 20000, 20000, tiny, false},
};

const char *family_name(size_t index) {
    return index < COUNT_OF(FAMILIES) ? FAMILIES[index].name : NULL;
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

bool family_generate(const char *name, ww_csr *matrix, bool *large) {
    for (const Family *family = FAMILIES; family < FAMILIES + COUNT_OF(FAMILIES); family++) {
        if (strcmp(name, family->name) == 0) {
            *matrix = generate(family);
            *large = family->large;
            return true;
        }
    }
    return false;
}
