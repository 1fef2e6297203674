#include "io/dimensions.h"

#include "base/util.h"
#include "io/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 1 << 30, MAX_DIMENSIONS = 100000000, MAX_QUOTED = 40 };

/* Brackets and quotes come with lists that a script or a spreadsheet wrote. */
#define SEPARATORS " \t\v\f,;|\"[]{}()"
#define DIGITS "0123456789"

static ww_status read_word(const char *word, size_t length, bool after_digit_and_comma,
                           const TextReader *reader, Dimensions *dimensions, ww_error *error) {
    int quoted = (int)MIN(length, MAX_QUOTED);
    size_t sign = *word == '+', digits = strspn(word + sign, DIGITS);
    if (after_digit_and_comma && length == 3 && digits == 3 && *word == '0')
        return text_error(reader, error, WW_ERROR_INPUT,
                          "',%.3s' looks like a group of thousands, but commas separate "
                          "dimensions; write the number without them",
                          word);
    /* "30.0" is 30, but "30.000" may be thirty thousand. */
    const char *rest = word + sign + digits;
    size_t zeros = *rest == '.' ? strspn(rest + 1, "0") : 0;
    rest += zeros && zeros != 3 ? 1 + zeros : 0;

    errno = 0;
    uint64_t value = digits ? strtoull(word, NULL, 10) : 0;
    if (rest != word + length || value == 0)
        return text_error(reader, error, WW_ERROR_INPUT,
                          "'%.*s' is not a dimension, which is a whole number from 1 up", quoted,
                          word);
    if (errno || value > INT64_MAX)
        return text_error(reader, error, WW_ERROR_LIMIT,
                          "dimension %.*s is too large; the limit is %" PRId64, quoted, word,
                          INT64_MAX);
    if (dimensions->count == MAX_DIMENSIONS)
        return text_error(reader, error, WW_ERROR_LIMIT, "a file holds at most %d dimensions",
                          MAX_DIMENSIONS);
    return vector_push(dimensions, value) ? WW_OK : error_no_memory(error);
}

static ww_status read_line(TextSpan line, const TextReader *reader, Dimensions *dimensions,
                           ww_error *error) {
    line.text[strcspn(line.text, "#")] = '\0';
    /* A line without digits before the first dimension is a title or a column's name. */
    if (!dimensions->count && !strpbrk(line.text, DIGITS))
        return WW_OK;
    ww_status status = WW_OK;
    for (const char *end = line.text, *word; !status && *(word = end + strspn(end, SEPARATORS));) {
        bool after_digit_and_comma = end > line.text && word == end + 1 && *end == ',';
        end = word + strcspn(word, SEPARATORS);
        status =
            read_word(word, (size_t)(end - word), after_digit_and_comma, reader, dimensions, error);
    }
    return status;
}

ww_status dimensions_read(const char *path, Dimensions *dimensions, ww_error *error) {
    *dimensions = (Dimensions){0};
    TextReader *reader;
    ww_status status = text_open(path, MAX_LINE, &reader, error);
    if (status)
        return status;
    for (TextSpan line; !status && !(status = text_read_line(reader, &line, error)) && line.text;)
        status = read_line(line, reader, dimensions, error);
    if (!status && dimensions->count < 2)
        status = text_error(reader, error, WW_ERROR_INPUT,
                            "a chain of n matrices needs n + 1 dimensions, at least 2; found %zu",
                            dimensions->count);
    text_close(reader);
    return status;
}
