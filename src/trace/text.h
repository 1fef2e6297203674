#ifndef WW_TRACE_TEXT_H
#define WW_TRACE_TEXT_H

#include <jansson.h>

/* A JSON string of any bytes: where they are not UTF-8, those outside ASCII become '?'. */
json_t *text_to_json(const char *bytes, size_t length);
/* The same for a C string; JSON's null for NULL. */
json_t *text_string(const char *text);

#endif
