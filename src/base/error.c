#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_record(ww_error *error, ww_status status, const char *format, ...) {
    if (!error)
        return;
    /* A copy, so that a caller can add context to error->message itself. */
    ww_error filled = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    /* Messages quote users' input, which must not break the line or steer a terminal. */
    for (char *c = filled.message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    *error = filled;
}
