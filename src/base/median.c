#include "base/median.h"

#include <stdlib.h>

static int compare_samples(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median_of(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_samples);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}
