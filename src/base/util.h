#ifndef WW_BASE_UTIL_H
#define WW_BASE_UTIL_H

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t ceil_div(uint64_t n, uint64_t divisor) {
    return (n + divisor - 1) / divisor;
}
static inline uint64_t round_up(uint64_t n, uint64_t multiple) {
    return ceil_div(n, multiple) * multiple;
}

#endif
