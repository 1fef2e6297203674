#ifndef WW_BASE_MEDIAN_H
#define WW_BASE_MEDIAN_H

#include <stddef.h>

/* Sorts the samples, of which there is at least one. */
double median_of(double *samples, size_t count);

#endif
