/* From entries in any order to CSR. Each thread owns a range of rows and takes its entries in the
   file's order, so duplicates add up in that order whatever the number of threads. */
#include "io/mm.h"

#include "base/memory.h"
#include "base/pool.h"
#include "base/util.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Every thread looks at every entry, so more would only compete for memory. */
enum { MAX_THREADS = 8, ENTRIES_PER_THREAD = 50000, SHORT_ROW = 32 };

typedef struct {
    const MmHeader *header;
    const MmEntries *entries;
    int32_t *offsets, *columns;
    double *values;
    atomic_bool has_duplicates, out_of_memory;
} Assembly;

typedef struct {
    uint32_t first, count;
} RowRange;

static RowRange rows_of(const Assembly *assembly, unsigned worker, unsigned workers) {
    int64_t first = assembly->header->rows * worker / workers;
    return (RowRange){first, assembly->header->rows * (worker + 1) / workers - first};
}

static bool holds(RowRange range, int32_t row) { return row - range.first < range.count; }

/* Leaves the length of row r in offsets[r + 1]. */
static void count_rows(void *context, unsigned worker, unsigned workers) {
    const Assembly *assembly = context;
    RowRange mine = rows_of(assembly, worker, workers);
    bool mirrors = assembly->header->symmetry != MM_GENERAL;
    int32_t *lengths = assembly->offsets + 1;
    const MmEntry *entries = assembly->entries->items;
    for (size_t i = 0, count = assembly->entries->count; i < count; i++) {
        MmEntry entry = entries[i];
        if (holds(mine, entry.row))
            lengths[entry.row]++;
        if (mirrors && entry.row != entry.column && holds(mine, entry.column))
            lengths[entry.column]++;
    }
}

static inline void place(const Assembly *assembly, int32_t row, int32_t column, double value) {
    int32_t at = assembly->offsets[row + 1]++;
    assembly->columns[at] = column;
    assembly->values[at] = value;
}

/* Moves offsets[r + 1] from the start of row r to its end. */
static void fill_rows(void *context, unsigned worker, unsigned workers) {
    const Assembly *assembly = context;
    RowRange mine = rows_of(assembly, worker, workers);
    MmSymmetry symmetry = assembly->header->symmetry;
    const MmEntry *entries = assembly->entries->items;
    for (size_t i = 0, count = assembly->entries->count; i < count; i++) {
        MmEntry entry = entries[i];
        if (holds(mine, entry.row))
            place(assembly, entry.row, entry.column, entry.value);
        if (symmetry != MM_GENERAL && entry.row != entry.column && holds(mine, entry.column))
            place(assembly, entry.column, entry.row,
                  symmetry == MM_SKEW ? -entry.value : entry.value);
    }
}

static void insertion_sort(int32_t *columns, double *values, int32_t count) {
    for (int32_t i = 1; i < count; i++) {
        int32_t column = columns[i], at = i;
        double value = values[i];
        for (; at > 0 && columns[at - 1] > column; at--) {
            columns[at] = columns[at - 1];
            values[at] = values[at - 1];
        }
        columns[at] = column;
        values[at] = value;
    }
}

/* Stable. `spare` has room for half of the entries. */
static void merge_sort(int32_t *columns, double *values, int32_t count, MmEntry *spare) {
    if (count <= SHORT_ROW) {
        insertion_sort(columns, values, count);
        return;
    }
    int32_t half = count / 2;
    merge_sort(columns, values, half, spare);
    merge_sort(columns + half, values + half, count - half, spare);
    for (int32_t i = 0; i < half; i++)
        spare[i] = (MmEntry){.column = columns[i], .value = values[i]};
    for (int32_t left = 0, right = half, at = 0; left < half; at++) {
        bool from_right = right < count && columns[right] < spare[left].column;
        columns[at] = from_right ? columns[right] : spare[left].column;
        values[at] = from_right ? values[right++] : spare[left++].value;
    }
}

static bool sort_row(int32_t *columns, double *values, int32_t count) {
    MmEntry *spare = NULL;
    if (count > SHORT_ROW && !(spare = malloc(count / 2 * sizeof *spare)))
        return false;
    merge_sort(columns, values, count, spare);
    free(spare);
    return true;
}

static bool rises(const int32_t *columns, int32_t count) {
    for (int32_t i = 1; i < count; i++)
        if (columns[i - 1] >= columns[i])
            return false;
    return true;
}

static void sort_rows(void *context, unsigned worker, unsigned workers) {
    Assembly *assembly = context;
    RowRange mine = rows_of(assembly, worker, workers);
    for (uint32_t row = mine.first; row < mine.first + mine.count; row++) {
        int32_t start = assembly->offsets[row], count = assembly->offsets[row + 1] - start;
        if (rises(assembly->columns + start, count))
            continue;
        if (!sort_row(assembly->columns + start, assembly->values + start, count))
            assembly->out_of_memory = true;
        if (!assembly->has_duplicates && !rises(assembly->columns + start, count))
            assembly->has_duplicates = true;
    }
}

static void sum_duplicates(const Assembly *assembly) {
    int32_t kept = 0, next = 0;
    for (int64_t row = 0; row < assembly->header->rows; row++) {
        for (int32_t start = kept; next < assembly->offsets[row + 1]; next++) {
            if (kept > start && assembly->columns[kept - 1] == assembly->columns[next]) {
                assembly->values[kept - 1] += assembly->values[next];
            } else {
                assembly->columns[kept] = assembly->columns[next];
                assembly->values[kept++] = assembly->values[next];
            }
        }
        assembly->offsets[row + 1] = kept;
    }
}

/* Turns the length of each row into its start, and returns the total. */
static size_t lengths_to_starts(int32_t *lengths, int64_t rows) {
    int32_t total = 0;
    for (int64_t row = 0; row < rows; row++) {
        int32_t length = lengths[row];
        lengths[row] = total;
        total += length;
    }
    return total;
}

bool mm_assemble(const MmHeader *header, const MmEntries *entries, unsigned threads,
                 ww_csr *matrix) {
    threads = MIN(threads ? threads : pool_default_threads(), MAX_THREADS);
    threads = MIN(threads, entries->count / ENTRIES_PER_THREAD + 1);
    Assembly assembly = {.header = header,
                         .entries = entries,
                         .offsets =
                             memory_prefer_huge_pages(calloc(header->rows + 1, sizeof(int32_t)))};
    if (!assembly.offsets)
        return false;
    pool_run(threads, count_rows, &assembly);
    size_t count = lengths_to_starts(assembly.offsets + 1, header->rows);
    assembly.columns = memory_alloc_large(count * sizeof(int32_t));
    assembly.values = memory_alloc_large(count * sizeof(double));
    if (assembly.columns && assembly.values) {
        pool_run(threads, fill_rows, &assembly);
        pool_run(threads, sort_rows, &assembly);
        if (assembly.has_duplicates)
            sum_duplicates(&assembly);
    } else {
        assembly.out_of_memory = true;
    }
    *matrix = (ww_csr){.rows = header->rows,
                       .cols = header->cols,
                       .nnz = assembly.offsets[header->rows],
                       .row_offsets = assembly.offsets,
                       .columns = assembly.columns,
                       .values = assembly.values};
    if (assembly.out_of_memory)
        ww_mm_free(matrix);
    return !assembly.out_of_memory;
}
