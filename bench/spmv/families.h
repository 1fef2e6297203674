/* Generated sparsity patterns, each after a kind of matrix that users have. */
#ifndef WW_BENCH_SPMV_FAMILIES_H
#define WW_BENCH_SPMV_FAMILIES_H

#include "matrices.h"

/* NULL past the last one. */
const char *family_name(bool held_out, size_t index);

/* Fills in all of the matrix but its values. False if there is no such family. */
bool family_generate(const char *name, ww_csr *matrix, bool *large);

#endif
