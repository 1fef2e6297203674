/* One vector unit's handlers. The including file defines UNIT, its name, and CHUNK. */
#include "vm/simd/arithmetic.h"
#include "vm/simd/control.h"
#include "vm/simd/local.h"
#include "vm/simd/memory.h"

static void copy_lanes(void *to, const void *from) {
    memcpy(to, from, VM_LANES * sizeof(uint32_t));
    leave_unit();
}

#define DEFINE_UNIT(unit) DEFINE_NAMED_UNIT(unit)
#define DEFINE_NAMED_UNIT(unit)                                                                    \
    const VectorUnit vector_unit_##unit = {                                                        \
        .name = #unit,                                                                             \
        .lanes = lane_handlers,                                                                    \
        .blend = {blend_32, blend_64},                                                             \
        .set_rounding = set_rounding,                                                              \
        .load_adjacent = {{load_adjacent_32, load_indexed_32},                                     \
                          {load_adjacent_64, load_indexed_64}},                                    \
        .store_adjacent = {{store_adjacent_32, store_indexed_32},                                  \
                           {store_adjacent_64, store_indexed_64}},                                 \
        .load_scattered = {load_u8, load_s8, load_u16, load_s16, load_32, load_64},                \
        .store_scattered = {store_8, store_8, store_16, store_16, store_32, store_64},             \
        .load_local = load_local_words,                                                            \
        .store_local = store_local_words,                                                          \
        .jump = jump,                                                                              \
        .branch = branch,                                                                          \
        .action = run_action,                                                                      \
        .control = run_control,                                                                    \
        .stop = stop,                                                                              \
        .copy_lanes = copy_lanes,                                                                  \
    }

DEFINE_UNIT(UNIT);
