/* The handlers that are built once for each vector unit of the host. */
#ifndef WW_VM_SIMD_UNIT_H
#define WW_VM_SIMD_UNIT_H

#include "vm/code.h"

typedef enum {
    ELEMENT_U8,
    ELEMENT_S8,
    ELEMENT_U16,
    ELEMENT_S16,
    ELEMENT_32,
    ELEMENT_64,
    ELEMENT_COUNT
} Element;

typedef struct VectorUnit {
    const char *name;
    /* By form, and by whether it has .ftz; NULL for a form that is not SIMD. */
    Handler *const (*lanes)[2];
    Handler *blend[2]; /* d = a in the active lanes; by width */
    Handler *set_rounding;

    /* Global and shared memory. The first kind tries one address and adjacent ones first; it takes
       one element of 32 or 64 bits, and is indexed by width and by Addressing.indexed. */
    Handler *load_adjacent[2][2], *store_adjacent[2][2];
    Handler *load_scattered[ELEMENT_COUNT], *store_scattered[ELEMENT_COUNT];
    Handler *load_local, *store_local; /* elements of 32 or 64 bits */

    Handler *jump, *branch, *action, *control, *stop;
    void (*copy_lanes)(void *to, const void *from); /* 32 of 32 bits */
} VectorUnit;

extern const VectorUnit vector_unit_portable, vector_unit_avx2, vector_unit_avx512;

/* The best one that the host has, or the one that WARPWISE_SIMD names. */
ww_status vector_unit_choose(const VectorUnit **unit, ww_error *error);

#endif
