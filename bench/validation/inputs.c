#include "inputs.h"

#include "base/random.h"
#include "base/util.h"

#include <string.h>

enum { CHUNK_WORDS = 1 << 18 };

typedef union {
    uint32_t words[CHUNK_WORDS];
    float floats[CHUNK_WORDS];
    double doubles[CHUNK_WORDS / 2];
} Chunk;

static uint64_t number(const json_t *record, const char *key) {
    return json_integer_value(json_object_get(record, key));
}

static void make_integers(Chunk *chunk, uint64_t first, const json_t *record, uint64_t *state) {
    uint64_t step = number(record, "step"), range = number(record, "range");
    uint64_t skew = number(record, "skew");
    for (size_t i = 0; i < CHUNK_WORDS; i++) {
        uint64_t draw = range;
        for (uint64_t k = 0; k <= skew; k++)
            draw = draw * (random_next(state) >> 32) >> 32;
        chunk->words[i] = ((first + i) * step >> 8) + draw;
    }
}

void inputs_fill(Target *target, TargetBuffer buffer, const json_t *record) {
    static Chunk chunk;
    const char *fill = json_string_value(json_object_get(record, "fill"));
    uint64_t bytes = number(record, "bytes"), state = number(record, "seed");
    if (!strcmp(fill, "none"))
        return;
    if (!strcmp(fill, "zero"))
        memset(&chunk, 0, MIN(bytes, sizeof chunk));
    /* Real numbers repeat one chunk, which keeps large inputs cheap. */
    for (size_t i = 0; !strcmp(fill, "float") && i < COUNT_OF(chunk.floats); i++)
        chunk.floats[i] = (float)(1 - random_unit(&state));
    for (size_t i = 0; !strcmp(fill, "double") && i < COUNT_OF(chunk.doubles); i++)
        chunk.doubles[i] = 1 - random_unit(&state);
    for (uint64_t offset = 0; offset < bytes; offset += sizeof chunk) {
        if (!strcmp(fill, "integer"))
            make_integers(&chunk, offset / sizeof(uint32_t), record, &state);
        target_upload(target, buffer, offset, &chunk, MIN(sizeof chunk, bytes - offset));
        target_wait(target);
    }
}
