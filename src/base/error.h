#ifndef WW_BASE_ERROR_H
#define WW_BASE_ERROR_H

#include <warpwise/error.h>

/* Records the failure in *error, which may be NULL. */
__attribute__((format(printf, 3, 4))) void error_record(ww_error *error, ww_status status,
                                                        const char *format, ...);

/* As error_record, and yields `status`: `return error_set(error, WW_ERROR_INPUT, ...)`. */
#define error_set(error, status, ...)                                                              \
    (error_record(error, status, __VA_ARGS__), (ww_status)(status))
#define error_no_memory(error) error_set(error, WW_ERROR_MEMORY, "out of memory")

#endif
