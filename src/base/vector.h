/* Growable arrays. Start from {0}; free `items` when done. */
#ifndef WW_BASE_VECTOR_H
#define WW_BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>

#define VECTOR(Type)                                                                               \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* These are false when memory runs out, and then leave the vector as it was. */
#define vector_reserve(vector, wanted)                                                             \
    ((wanted) <= (vector)->capacity || vector_grow(&(vector)->items, &(vector)->capacity, wanted,  \
                                                   sizeof(__typeof__(*(vector)->items))))
#define vector_push(vector, ...)                                                                   \
    (vector_reserve(vector, (vector)->count + 1) &&                                                \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

bool vector_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

#endif
