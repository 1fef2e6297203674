/* What the fuzz targets share. */
#ifndef WW_TESTS_FUZZ_H
#define WW_TESTS_FUZZ_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each target defines it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition), abort()))

/* The path of a file with these contents, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);
/* A stream that goes nowhere. */
FILE *fuzz_sink(void);

/* Whether `status` is WW_OK. Aborts on a refusal that gives no cause. */
bool fuzz_accepted(ww_status status, const ww_error *error);
/* How many calls of the above have been false. */
extern unsigned fuzz_refusals;

#endif
