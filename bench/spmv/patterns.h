/* A family of matrices is a size, and a rule for the columns of a row. */
#ifndef WW_BENCH_SPMV_PATTERNS_H
#define WW_BENCH_SPMV_PATTERNS_H

#include "base/random.h"
#include "base/vector.h"
#include "matrices.h"

typedef VECTOR(int32_t) Columns;

/* A row in the making. Columns may repeat, and those outside the matrix are dropped. */
typedef struct {
    int index, cols;
    uint64_t random;
    Columns columns;
} Row;

static inline void add(Row *row, int column) {
    if (column >= 0 && column < row->cols && !vector_push(&row->columns, column))
        fail("out of memory");
}

static inline int between(Row *row, int least, int most) {
    return least + (int)random_below(&row->random, most - least + 1);
}

static inline int near(Row *row, int reach) { return row->index + between(row, -reach, reach - 1); }
static inline int anywhere(Row *row) { return between(row, 0, row->cols - 1); }

typedef struct {
    const char *name;
    int rows, cols;
    void (*fill)(Row *row);
    bool large;
} Family;

/* Each ends with a family that has no name. */
extern const Family TUNING_FAMILIES[], HELD_OUT_FAMILIES[];

#endif
