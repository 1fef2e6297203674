/* Loads and stores of whole words of local memory. When all lanes use one offset, as they do for
   spills and for arrays indexed by a loop counter, a word of the warp is one row of 128 bytes. */
#ifndef WW_VM_SIMD_LOCAL_H
#define WW_VM_SIMD_LOCAL_H

#include "vm/simd/memory.h"

/* The index of each lane's first word in warp->local; false if a check fails. Inactive lanes get
   the first active lane's offset. */
INLINE bool locate_local(const Warp *warp, const Op *op, char *registers, unsigned bytes,
                         Chunk32 words[CHUNKS], bool *same_row) {
    if (UNLIKELY(warp->watchers || !warp->local))
        return false;
    Spread spread;
    spread.unfit = (Chunk32){0};
    *same_row = !warp->tags[op->a] && (!op->address.indexed || !warp->tags[op->b]);
    if (*same_row)
        spread.first = lane_address(op, registers, op->address.indexed, 0);
    else if (op->address.indexed && !warp->tags[op->b])
        spread_indices(warp, op, registers, &spread);
    else
        spread_addresses(warp, op, registers, &spread);
    if (UNLIKELY(spread.first >= VM_MAX_LOCAL_BYTES))
        return false;
    for (int c = 0; c < CHUNKS; c++) {
        Chunk32 offsets = (*same_row ? (Chunk32){0} : spread.distances[c]) + (uint32_t)spread.first;
        Chunk32 top = ((const Chunk32 *)warp->stack_top)[c];
        spread.unfit |= (((offsets | (top - offsets - bytes)) >> 31) | (offsets & (bytes - 1))) &
                        LANES_IN(warp->active, c);
        words[c] = offsets * (VM_LANES / 4) + LANE_NUMBERS + c * CHUNK;
    }
    return chunk_is_zero(&spread.unfit);
}

INLINE void read_local_words(Chunk32 *out, const uint32_t *memory, const Chunk32 *words,
                             bool same_row) {
#define AT_OWN(i) memory[(*words)[i]]
    if (same_row)
        memcpy(out, &memory[(*words)[0]], sizeof *out);
    else
        *out = (Chunk32)CHUNK_OF(AT_OWN);
#undef AT_OWN
}

INLINE void write_local_words(uint32_t *memory, const Chunk32 *words, const Chunk32 *data,
                              bool same_row, LaneMask lanes) {
    if (same_row && lanes == CHUNK_MASK)
        memcpy(&memory[(*words)[0]], data, sizeof *data);
    else
        FOR_EACH_LANE (i, lanes)
            memory[(*words)[i]] = (*data)[i];
}

INLINE bool load_local(Warp *warp, const Op *op, char *registers) {
    const Site *site = op->site;
    bool wide = site->results[0].wide, same_row;
    Chunk32 words[CHUNKS];
    if (!locate_local(warp, op, registers, site->result_count * (wide ? 8 : 4), words, &same_row))
        return false;
    const uint32_t *memory = (const uint32_t *)warp->local;
    for (unsigned i = 0; i < site->result_count; i++, memory += VM_LANES << wide) {
        void *out = slot_lanes(registers, site->results[i].slot);
        for (int c = 0; c < CHUNKS; c++) {
            Chunk32 low, high;
            read_local_words(&low, memory, &words[c], same_row);
            if (!wide) {
                ((Chunk32 *)out)[c] = low;
                continue;
            }
            read_local_words(&high, memory + VM_LANES, &words[c], same_row);
            ((Chunk64 *)out)[c] = __builtin_convertvector(low, Chunk64) |
                                  __builtin_convertvector(high, Chunk64) << 32;
        }
        warp->tags[site->results[i].slot] = wide ? TAG_64 : TAG_32;
    }
    return true;
}

INLINE bool store_local(Warp *warp, const Op *op, char *registers) {
    const Site *site = op->site;
    unsigned first = 1 + op->address.indexed, count = site->source_count - first;
    bool wide = site->sources[first].wide, same_row;
    Chunk32 words[CHUNKS];
    if (!locate_local(warp, op, registers, count * (wide ? 8 : 4), words, &same_row))
        return false;
    uint32_t *memory = (uint32_t *)warp->local;
    for (unsigned i = 0; i < count; i++, memory += VM_LANES << wide) {
        Source data = source_of(warp, registers, site->sources[first + i].slot);
        for (int c = 0; c < CHUNKS; c++) {
            LaneMask lanes = warp->active >> (c * CHUNK) & CHUNK_MASK;
            if (!wide) {
                write_local_words(memory, &words[c], chunk_of(data, c), same_row, lanes);
                continue;
            }
            Chunk32 low = __builtin_convertvector(CHUNK64(data, c), Chunk32);
            Chunk32 high = __builtin_convertvector(CHUNK64(data, c) >> 32, Chunk32);
            write_local_words(memory, &words[c], &low, same_row, lanes);
            write_local_words(memory + VM_LANES, &words[c], &high, same_row, lanes);
        }
    }
    return true;
}

TRY(load_local_words, load_local(warp, op, registers), handle_any_load)
TRY(store_local_words, store_local(warp, op, registers), handle_any_store)

#endif
