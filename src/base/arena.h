/* Many small allocations with one owner, freed together. */
#ifndef WW_BASE_ARENA_H
#define WW_BASE_ARENA_H

#include <stddef.h>

/* Start from {0}. */
typedef struct {
    struct ArenaChunk *newest;
} Arena;

/* Zeroed memory for `count` items, aligned for any standard type; NULL when memory runs out. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
void arena_free(Arena *arena);

#endif
