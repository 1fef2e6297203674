/* Matrices for scoring only: tune nothing on them. */
#include "patterns.h"

#include <math.h>

static void add_range(Row *row, int first, int count) {
    for (int column = first; column < first + count; column++)
        add(row, column);
}

/* The k-th most popular column is drawn in proportion to 1 / k; popular ones lie anywhere. */
static int popular(Row *row) {
    return (int)(random_mix((uint64_t)pow(row->cols, random_unit(&row->random))) % row->cols);
}

/* From `least` on, with a tail that falls as the square. */
static int heavy_tailed(Row *row, int least, int most) {
    return (int)fmin(least / sqrt(1 - random_unit(&row->random)), most);
}

static void selection(Row *row) { add(row, anywhere(row)); }
static void tridiagonal(Row *row) { add_range(row, row->index - 1, 3); }
static void band(Row *row) { add_range(row, row->index - 50, 101); }
static void dense(Row *row) { add_range(row, 0, row->cols); }
static void blocks(Row *row) { add_range(row, row->index / 24 * 24, 24); }

static void arrow(Row *row) {
    add_range(row, 0, row->index ? 1 : row->cols);
    add(row, row->index);
}

static void mostly_empty(Row *row) {
    for (int left = between(row, 0, 19) ? 0 : between(row, 1, 20); left > 0; left--)
        add(row, near(row, 50000));
}

static void features(Row *row) {
    for (int field = 0; field < 6; field++)
        add(row, 100 * field + between(row, 0, 99));
}

static void documents(Row *row) {
    for (int left = heavy_tailed(row, 50, 20000); left > 0; left--)
        add(row, popular(row));
}

static void pruned_layer(Row *row) {
    for (int column = between(row, 0, 8); column < row->cols; column += between(row, 1, 9))
        add(row, column);
}

static void web(Row *row) {
    for (int left = heavy_tailed(row, 4, 5000); left > 0; left--)
        add(row, between(row, 0, 4) ? near(row, 300) : popular(row));
}

static void mesh(Row *row) {
    for (int left = between(row, 5, 9); left > 0; left--)
        add(row, near(row, 600));
}

const Family HELD_OUT_FAMILIES[] = {
    {"selection", 10000000, 10000000, selection, true},
    {"tridiagonal", 8000000, 8000000, tridiagonal, true},
    {"band", 300000, 300000, band, true},
    {"dense", 5000, 5000, dense, true},
    {"blocks", 960000, 960000, blocks, true},
    {"arrow", 5000000, 5000000, arrow, true},
    {"mostly-empty", 20000000, 20000000, mostly_empty, true},
    {"features", 3000000, 600, features, true},
    {"documents", 200000, 2000000, documents, true},
    {"pruned-layer", 8192, 8192, pruned_layer, true},
    {"web", 3000000, 3000000, web, true},
    {"mesh", 150000, 150000, mesh, false},
    {0},
};
