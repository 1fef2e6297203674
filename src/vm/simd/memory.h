/* Loads and stores whose lanes all lie in one allocation. Whatever else happens, faults included,
   goes to load_store.c. op->a is the address or index, op->b the base, and op->d the one datum. */
#ifndef WW_VM_SIMD_MEMORY_H
#define WW_VM_SIMD_MEMORY_H

#include "vm/memory.h"
#include "vm/simd/chunk.h"

#define GIVE_UP(handler)                                                                           \
    do {                                                                                           \
        leave_unit();                                                                              \
        CONTINUE_IN(handler);                                                                      \
    } while (0)

INLINE uint64_t lane_address(const Op *op, char *registers, bool indexed, unsigned lane) {
    uint64_t offset = (uint64_t)op->address.offset;
    if (!indexed)
        return ((const uint64_t *)slot_lanes(registers, op->a))[lane] + offset;
    uint32_t index = ((const uint32_t *)slot_lanes(registers, op->a))[lane];
    uint64_t extended = op->address.index_is_signed ? (uint64_t)(int32_t)index : index;
    return *(const uint64_t *)slot_lanes(registers, op->b) + (extended << op->address.shift) +
           offset;
}

/* NULL unless `span` bytes from an address aligned to `size` are accessible. */
INLINE uint8_t *host_span(const Warp *warp, const Op *op, uint64_t address, unsigned size,
                          unsigned span) {
    Window window = memory_window(warp, op->address.space, address);
    /* A window that is not empty lies near the address, so the sum cannot wrap. */
    bool fits = window.end && address >= window.start && address + span <= window.end;
    return LIKELY(fits && !(address & (size - 1))) ? (uint8_t *)(uintptr_t)(address + window.bias)
                                                   : NULL;
}

/* Whether all 32 lanes, active or not, address one element after another. */
INLINE bool lanes_are_adjacent(const Op *op, char *registers, bool indexed, unsigned size) {
    if (!indexed) {
        const Chunk64 *addresses = slot_lanes(registers, op->a);
        Chunk64 expected = LANE_NUMBERS_64 * size + addresses[0][0], wrong = {0};
        for (int c = 0; c < CHUNKS; c++)
            wrong |= (addresses[c] - (uint64_t)c * CHUNK * size) ^ expected;
        return wide_chunk_is_zero(&wrong);
    }
    const Chunk32 *indices = slot_lanes(registers, op->a);
    uint32_t first = indices[0][0], last = indices[CHUNKS - 1][CHUNK - 1];
    Chunk32 wrong = {0};
    for (int c = 0; c < CHUNKS; c++)
        wrong |= ((LANE_NUMBERS + c * CHUNK) << op->address.step_log2) + first ^ indices[c];
    return chunk_is_zero(&wrong) && (int32_t)(first ^ last) >= 0; /* and the index does not wrap */
}

/* Each lane's distance from the first active one, in a span of SPREAD bytes to either side. */
enum { SPREAD_BITS = 30, SPREAD = 1 << SPREAD_BITS };
typedef struct {
    Chunk32 distances[CHUNKS];
    Chunk32 unfit; /* not zero if an active lane lies further off */
    uint64_t first;
} Spread;

INLINE void spread_indices(const Warp *warp, const Op *op, char *registers, Spread *spread) {
    Source indices = source_of(warp, registers, op->a);
    unsigned lane = indices.stride ? first_lane(warp->active) : 0, shift = op->address.shift;
    uint32_t first = ((const uint32_t *)indices.lanes)[lane];
    /* Indices near the point where their type wraps are left to the general code. */
    uint32_t bias = op->address.index_is_signed ? SPREAD : 0;
    spread->first = lane_address(op, registers, true, lane);
    for (int c = 0; c < CHUNKS; c++) {
        Chunk32 active = LANES_IN(warp->active, c), steps = (CHUNK32(indices, c) - first) & active;
        spread->unfit |= (steps + (SPREAD >> shift)) >> (SPREAD_BITS + 1 - shift) |
                         ((CHUNK32(indices, c) + bias) & active) >> 31;
        spread->distances[c] = steps << shift;
    }
}

INLINE void spread_addresses(const Warp *warp, const Op *op, char *registers, Spread *spread) {
    Chunk64 sums[CHUNKS];
    Source addresses = source_of(warp, registers, op->a);
    if (op->address.indexed) {
        Source bases = source_of(warp, registers, op->b);
        for (int c = 0; c < CHUNKS; c++) {
            Chunk32 index = CHUNK32(addresses, c);
            Chunk64 extended =
                op->address.index_is_signed
                    ? (Chunk64) __builtin_convertvector((SignedChunk32)index, SignedChunk64)
                    : __builtin_convertvector(index, Chunk64);
            sums[c] = CHUNK64(bases, c) + (extended << op->address.shift);
        }
        addresses = (Source){(const char *)sums, sizeof *sums};
    }
    uint64_t first =
        ((const uint64_t *)addresses.lanes)[addresses.stride ? first_lane(warp->active) : 0];
    spread->first = first + (uint64_t)op->address.offset;
    for (int c = 0; c < CHUNKS; c++) {
        Chunk32 active = LANES_IN(warp->active, c);
        Chunk64 shifted = CHUNK64(addresses, c) - (first - SPREAD);
        Chunk32 low = __builtin_convertvector(shifted, Chunk32);
        spread->unfit |= (__builtin_convertvector(shifted >> 32, Chunk32) | low >> 31) & active;
        spread->distances[c] = (low - SPREAD) & active;
    }
}

/* Returns the first active lane's host address, and each lane's distance from it: zero for an
   inactive one. NULL unless all are aligned to `bytes` and lie in one allocation. */
INLINE uint8_t *locate(const Warp *warp, const Op *op, char *registers, unsigned bytes,
                       Spread *spread) {
    if (UNLIKELY(warp->watchers))
        return NULL;
    spread->unfit = (Chunk32){0};
    if (op->address.indexed && warp->tags[op->b] == TAG_UNIFORM)
        spread_indices(warp, op, registers, spread);
    else
        spread_addresses(warp, op, registers, spread);
    uint64_t first = spread->first;
    Window window = memory_window(warp, op->address.space, first);
    if (UNLIKELY(!window_holds(window, first, bytes) || (first & (bytes - 1))))
        return NULL;
    uint64_t before = first - window.start, after = window.end - first - bytes;
    int32_t lowest = before < SPREAD ? -(int32_t)before : -SPREAD,
            highest = after < SPREAD ? (int32_t)after : SPREAD;
    for (int c = 0; c < CHUNKS; c++) {
        SignedChunk32 distance = (SignedChunk32)spread->distances[c];
        spread->unfit |= (Chunk32)((distance < lowest) | (distance > highest)) |
                         (spread->distances[c] & (bytes - 1));
    }
    return LIKELY(chunk_is_zero(&spread->unfit)) ? (uint8_t *)(uintptr_t)(first + window.bias)
                                                 : NULL;
}

INLINE unsigned element_size(Element element) {
    return element <= ELEMENT_S8 ? 1 : element <= ELEMENT_S16 ? 2 : element == ELEMENT_32 ? 4 : 8;
}

INLINE uint64_t read_element(const uint8_t *host, Element element) {
    uint64_t value = 0;
    memcpy(&value, host, element_size(element));
    return element == ELEMENT_S8    ? (uint64_t)(int8_t)value
           : element == ELEMENT_S16 ? (uint64_t)(int16_t)value
                                    : value;
}

INLINE bool chunk_has_step(const Chunk32 *distances, unsigned step) {
    Chunk32 wrong = (*distances - LANE_NUMBERS * step) ^ (*distances)[0];
    return chunk_is_zero(&wrong);
}

/* Rows of a 16 x 16 group make chunks that are adjacent or uniform in themselves. */
INLINE void load_chunk(void *out, const uint8_t *host, const Chunk32 *distances, Element element,
                       bool is_vector) {
    const int32_t *at = (const int32_t *)distances;
    unsigned size = element_size(element);
#define AT_FIRST(i) read_element(host + at[0], element)
#define AFTER_FIRST(i) read_element(host + at[0] + (i) * size, element)
#define AT_OWN(i) read_element(host + at[i], element)
#define LOAD_CHUNK(lane)                                                                           \
    (size == 8 ? (void)(*(Chunk64 *)out = (Chunk64)CHUNK_OF(lane))                                 \
               : (void)(*(Chunk32 *)out = (Chunk32)CHUNK_OF((uint32_t)lane)))
    if (!is_vector && chunk_has_step(distances, size))
        size >= 4 ? (void)memcpy(out, host + at[0], CHUNK * size) : LOAD_CHUNK(AFTER_FIRST);
    else if (chunk_has_step(distances, 0))
        LOAD_CHUNK(AT_FIRST);
    else
        LOAD_CHUNK(AT_OWN);
#undef LOAD_CHUNK
#undef AT_OWN
#undef AFTER_FIRST
#undef AT_FIRST
}

INLINE bool load_scattered(Warp *warp, const Op *op, char *registers, Element element) {
    const Site *site = op->site;
    unsigned size = element_size(element), count = site->result_count,
             lane_bytes = size == 8 ? 8 : 4;
    bool uniform = !warp->tags[op->a] && (!op->address.indexed || !warp->tags[op->b]);
    Spread spread;
    const uint8_t *host;
    if (uniform && !warp->watchers) {
        host = host_span(warp, op, lane_address(op, registers, op->address.indexed, 0),
                         size * count, size * count);
        spread.distances[0] = (Chunk32){0};
    } else {
        host = locate(warp, op, registers, size * count, &spread);
    }
    if (UNLIKELY(!host))
        return false;
    for (unsigned i = 0; i < count; i++, host += size) {
        Slot slot = site->results[i].slot;
        char *out = slot_lanes(registers, slot);
        for (int c = 0; c < (uniform ? 1 : CHUNKS); c++)
            load_chunk(out + c * CHUNK * lane_bytes, host, &spread.distances[c], element,
                       count > 1);
        warp->tags[slot] = uniform ? TAG_UNIFORM : 8 * lane_bytes;
    }
    return true;
}

INLINE void store_chunk(uint8_t *host, const Chunk32 *distances, const char *data, LaneMask lanes,
                        unsigned size) {
    const int32_t *at = (const int32_t *)distances;
    unsigned lane_bytes = size == 8 ? 8 : 4;
    if (lanes != CHUNK_MASK) {
        FOR_EACH_LANE (i, lanes)
            memcpy(host + at[i], data + i * lane_bytes, size);
    } else if (size >= 4 && chunk_has_step(distances, size)) {
        memcpy(host + at[0], data, CHUNK * size);
    } else {
        for (unsigned i = 0; i < CHUNK; i++)
            memcpy(host + at[i], data + i * lane_bytes, size);
    }
}

INLINE bool store_scattered(Warp *warp, const Op *op, char *registers, unsigned size) {
    const Site *site = op->site;
    unsigned first = 1 + op->address.indexed, count = site->source_count - first;
    Spread spread;
    uint8_t *host = locate(warp, op, registers, size * count, &spread);
    if (UNLIKELY(!host))
        return false;
    LaneMask active = warp->active;
    for (unsigned i = 0; i < count; i++, host += size) {
        Source data = source_of(warp, registers, site->sources[first + i].slot);
        for (int c = 0; c < CHUNKS; c++)
            store_chunk(host, &spread.distances[c], chunk_of(data, c),
                        active >> (c * CHUNK) & CHUNK_MASK, size);
    }
    return true;
}

#define TRY(name, attempt, otherwise)                                                              \
    __attribute__((noinline)) HANDLER(name) {                                                      \
        if (UNLIKELY(!(attempt)))                                                                  \
            GIVE_UP(otherwise);                                                                    \
        DISPATCH(op + 1);                                                                          \
    }
#define SCATTERED_LOAD(name, element)                                                              \
    TRY(name, load_scattered(warp, op, registers, element), handle_any_load)
#define SCATTERED_STORE(name, size)                                                                \
    TRY(name, store_scattered(warp, op, registers, size), handle_any_store)
SCATTERED_LOAD(load_u8, ELEMENT_U8)
SCATTERED_LOAD(load_s8, ELEMENT_S8)
SCATTERED_LOAD(load_u16, ELEMENT_U16)
SCATTERED_LOAD(load_s16, ELEMENT_S16)
SCATTERED_LOAD(load_32, ELEMENT_32)
SCATTERED_LOAD(load_64, ELEMENT_64)
SCATTERED_STORE(store_8, 1)
SCATTERED_STORE(store_16, 2)
SCATTERED_STORE(store_32, 4)
SCATTERED_STORE(store_64, 8)

/* Inactive lanes load too, if they are in bounds: that is cheaper than leaving them out. */
INLINE bool load_adjacent(Warp *warp, const Op *op, char *registers, bool indexed, unsigned size) {
    if (UNLIKELY(warp->watchers || (indexed && warp->tags[op->b])))
        return false;
    bool uniform = warp->tags[op->a] == TAG_UNIFORM;
    if (!uniform && !lanes_are_adjacent(op, registers, indexed, size))
        return false;
    const uint8_t *host = host_span(warp, op, lane_address(op, registers, indexed, 0), size,
                                    uniform ? size : VM_LANES * size);
    if (UNLIKELY(!host))
        return false;
    void *out = slot_lanes(registers, op->d);
    if (!uniform)
        memcpy(out, host, VM_LANES * size);
    else if (size == 4)
        *(Chunk32 *)out = (Chunk32){0} + (uint32_t)read_element(host, ELEMENT_32);
    else
        *(Chunk64 *)out = (Chunk64){0} + read_element(host, ELEMENT_64);
    warp->tags[op->d] = uniform ? TAG_UNIFORM : 8 * size;
    return true;
}

INLINE bool store_adjacent(Warp *warp, const Op *op, char *registers, bool indexed, unsigned size) {
    if (UNLIKELY(warp->watchers || (indexed && warp->tags[op->b])))
        return false;
    bool uniform = warp->tags[op->a] == TAG_UNIFORM;
    if (!uniform && !lanes_are_adjacent(op, registers, indexed, size))
        return false;
    uint8_t *host = host_span(warp, op, lane_address(op, registers, indexed, 0), size,
                              uniform ? size : VM_LANES * size);
    if (UNLIKELY(!host))
        return false;
    Source data = source_of(warp, registers, op->d);
    LaneMask active = warp->active;
    if (uniform) {
        unsigned last = VM_LANES - 1 - (unsigned)__builtin_clz(active);
        memcpy(host, data.lanes + (data.stride ? last * size : 0), size);
        return true;
    }
    for (int c = 0; c < CHUNKS; c++, host += CHUNK * size, active >>= CHUNK) {
        if (LIKELY((active & CHUNK_MASK) == CHUNK_MASK))
            memcpy(host, chunk_of(data, c), CHUNK * size);
        else
            FOR_EACH_LANE (i, active & CHUNK_MASK)
                memcpy(host + i * size, (const char *)chunk_of(data, c) + i * size, size);
    }
    return true;
}

#define ADJACENT(name, attempt, indexed, size, otherwise)                                          \
    HANDLER(name) {                                                                                \
        if (!attempt(warp, op, registers, indexed, size))                                          \
            CONTINUE_IN(otherwise);                                                                \
        DISPATCH(op + 1);                                                                          \
    }
ADJACENT(load_adjacent_32, load_adjacent, false, 4, load_32)
ADJACENT(load_adjacent_64, load_adjacent, false, 8, load_64)
ADJACENT(load_indexed_32, load_adjacent, true, 4, load_32)
ADJACENT(load_indexed_64, load_adjacent, true, 8, load_64)
ADJACENT(store_adjacent_32, store_adjacent, false, 4, store_32)
ADJACENT(store_adjacent_64, store_adjacent, false, 8, store_64)
ADJACENT(store_indexed_32, store_adjacent, true, 4, store_32)
ADJACENT(store_indexed_64, store_adjacent, true, 8, store_64)

#endif
