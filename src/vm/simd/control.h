/* Branches that need no scheduling, and the ways out to the other handlers. */
#ifndef WW_VM_SIMD_CONTROL_H
#define WW_VM_SIMD_CONTROL_H

#include "vm/paths.h"
#include "vm/simd/chunk.h"

#define GO_TO(target)                                                                              \
    if (UNLIKELY((target) >= warp->first_waiting || warp->fuel <= 0)) {                            \
        leave_unit();                                                                              \
        return paths_go(warp, target);                                                             \
    }                                                                                              \
    warp->fuel -= (target)->weight;                                                                \
    warp->counts[(target)->block].warps += warp->tally.warps;                                      \
    warp->counts[(target)->block].lanes += warp->tally.lanes;                                      \
    DISPATCH((target)->code[warp->version])

HANDLER(jump) {
    const Segment *target = op->taken;
    GO_TO(target);
}

HANDLER(jump_not_taken) {
    const Segment *target = op->not_taken;
    GO_TO(target);
}

HANDLER(branch) {
    const Chunk32 *condition = slot_lanes(registers, op->a);
    LaneMask active = warp->active, taken = (*condition)[0];
    if (warp->tags[op->a] != TAG_UNIFORM) {
        taken = 0;
        for (int c = 0; c < CHUNKS; c++)
            taken |= chunk_signs(&condition[c]) << (c * CHUNK);
    }
    taken &= active;
    if (taken == 0)
        CONTINUE_IN(jump_not_taken);
    if (taken == active)
        CONTINUE_IN(jump);
    leave_unit();
    return paths_split(warp, taken, op->taken, op->not_taken);
}

HANDLER(run_action) {
    leave_unit();
    op->site->action(warp, op->site);
    if (UNLIKELY(warp_faulted(warp)))
        return NULL;
    DISPATCH(op + 1);
}

HANDLER(run_control) {
    (void)registers;
    leave_unit();
    return op->site->control(warp, op->site);
}

HANDLER(stop) {
    (void)warp, (void)op, (void)registers;
    leave_unit();
    return NULL;
}

#endif
