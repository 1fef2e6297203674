#include "io/dimensions.h"

#include "base/util.h"
#include "io/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 1 << 30, MAX_DIMENSIONS = 100000000, MAX_QUOTED = 40 };

/* Brackets and quotes come with lists that a script or a spreadsheet wrote. */
#define SEPARATORS " \t\v\f,;|\"[]{}()"
#define DIGITS "0123456789"

/* `gap` is the separators between this word and the one before it on the line, if any. */
static ww_status check_gap(TextSpan gap, TextSpan word, const TextReader *reader, ww_error *error) {
    size_t commas = 0;
    for (size_t i = 0; i < gap.length; i++)
        commas += gap.text[i] == ',' || gap.text[i] == ';';
    if (commas > 1)
        return text_error(reader, error, WW_ERROR_INPUT, "a dimension is missing before '%.*s'",
                          (int)MIN(word.length, MAX_QUOTED), word.text);
    if (gap.length == 1 && *gap.text == ',' && word.length == 3 && *word.text == '0')
        return text_error(reader, error, WW_ERROR_INPUT,
                          "',%.3s' looks like a group of thousands, but commas separate "
                          "dimensions; write the number without them",
                          word.text);
    return WW_OK;
}

static ww_status read_word(TextSpan word, const TextReader *reader, Dimensions *dimensions,
                           ww_error *error) {
    _Static_assert(LDBL_MANT_DIG >= 63, "every dimension is read exactly");
    int quoted = (int)MIN(word.length, MAX_QUOTED);
    char *end;
    long double value = strtold(word.text, &end);
    /* "30.0" and "3e1" are 30, but "30.000" may be thirty thousand. */
    bool ambiguous = word.length > 4 && strncmp(word.text + word.length - 4, ".000", 4) == 0;
    if (end != word.text + word.length || strspn(word.text, DIGITS ".eE+") != word.length ||
        value < 1 || value != floorl(value) || ambiguous)
        return text_error(reader, error, WW_ERROR_INPUT,
                          "'%.*s' is not a dimension, which is a whole number from 1 up", quoted,
                          word.text);
    if (value > INT64_MAX)
        return text_error(reader, error, WW_ERROR_LIMIT,
                          "dimension %.*s is too large; the limit is %" PRId64, quoted, word.text,
                          INT64_MAX);
    if (dimensions->count == MAX_DIMENSIONS)
        return text_error(reader, error, WW_ERROR_LIMIT, "a file holds at most %d dimensions",
                          MAX_DIMENSIONS);
    return vector_push(dimensions, (uint64_t)value) ? WW_OK : error_no_memory(error);
}

/* '#' starts a comment, except in a spreadsheet's errors, such as #N/A and #DIV/0!. */
static void cut_comment(char *text) {
    char *hash = strchr(text, '#');
    if (!hash)
        return;
    char after = hash[1 + strspn(hash + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0")];
    if (after != '!' && after != '?' && strncmp(hash, "#N/A", 4) != 0)
        *hash = '\0';
}

static ww_status read_line(char *text, const TextReader *reader, Dimensions *dimensions,
                           ww_error *error) {
    cut_comment(text);
    /* A line without digits before the first dimension is a title or a column's name. */
    if (!dimensions->count && !strpbrk(text, DIGITS))
        return WW_OK;
    ww_status status = WW_OK;
    TextSpan gap = {text + strspn(text, SEPARATORS), 0};
    while (!status && gap.text[gap.length]) {
        TextSpan word = {gap.text + gap.length, strcspn(gap.text + gap.length, SEPARATORS)};
        if (!(status = check_gap(gap, word, reader, error)))
            status = read_word(word, reader, dimensions, error);
        gap = (TextSpan){word.text + word.length, strspn(word.text + word.length, SEPARATORS)};
    }
    return status;
}

static const char *find_doubt(const Dimensions *dimensions, size_t on_first_line, size_t lines) {
    const uint64_t *items = dimensions->items;
    if (lines == 2 && on_first_line == 1 && items[0] == dimensions->count - 2)
        return "the first line was read as a dimension; if it is the number of matrices, remove it";
    bool are_shapes = lines >= 2 && on_first_line == 2 && dimensions->count == 2 * lines;
    for (size_t i = 2; are_shapes && i < dimensions->count; i += 2)
        are_shapes = items[i] == items[i - 1];
    return are_shapes ? "every number was read as a dimension; if each line is a matrix's rows and "
                        "columns, give the shared ones once"
                      : NULL;
}

ww_status dimensions_read(const char *path, Dimensions *dimensions, ww_error *error) {
    *dimensions = (Dimensions){0};
    TextReader *reader;
    ww_status status = text_open(path, MAX_LINE, &reader, error);
    if (status)
        return status;
    size_t lines = 0, on_first_line = 0;
    for (TextSpan line; !status && !(status = text_read_line(reader, &line, error)) && line.text;) {
        size_t before = dimensions->count;
        status = read_line(line.text, reader, dimensions, error);
        if (dimensions->count > before && ++lines == 1)
            on_first_line = dimensions->count;
    }
    dimensions->doubt = find_doubt(dimensions, on_first_line, lines);
    if (!status && dimensions->count < 2)
        status = text_error(reader, error, WW_ERROR_INPUT,
                            "a chain of n matrices needs n + 1 dimensions, at least 2; found %zu",
                            dimensions->count);
    text_close(reader);
    return status;
}
