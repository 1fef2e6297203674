/* Small actions that belong to no family. */
#include "vm/handlers.h"

void action_unsupported(Warp *warp, const Site *site) {
    warp_fault(warp, site->index, first_lane(warp->active), VM_FAULT_UNSUPPORTED,
               "the instruction %s is not supported", site->instruction->spelling);
}

void action_undefined(Warp *warp, const Site *site) {
    const PtxModule *module = warp->group->run->kernel->ptx->module;
    bool is_function = site->numbers[1];
    warp_fault(warp, site->index, first_lane(warp->active), VM_FAULT_UNSUPPORTED,
               "the %s %.180s is not defined in the program, and is not supported as a built-in",
               is_function ? "function" : "variable",
               is_function ? module->functions[site->numbers[0]].name
                           : module->variables[site->numbers[0]].name);
}

void action_trap(Warp *warp, const Site *site) {
    warp_fault(warp, site->index, first_lane(warp->active), VM_FAULT_TRAP, "the kernel ran %s",
               site->instruction->spelling);
}

void action_fence(Warp *warp, const Site *site) {
    /* A group runs on one host thread. */
    if (site->instruction->scope != PTX_SCOPE_CTA)
        atomic_thread_fence(memory_order_seq_cst);
    watch_sync(warp, site, warp->active, VM_SYNC_FENCE, 0);
}

void action_isspacep(Warp *warp, const Site *site) {
    static const uint64_t windows[] = {[PTX_SPACE_SHARED] = WINDOW_SHARED,
                                       [PTX_SPACE_LOCAL] = WINDOW_LOCAL,
                                       [PTX_SPACE_PARAM] = WINDOW_PARAM};
    PtxSpace space = site->instruction->spaces[0];
    uint64_t values[VM_LANES];
    operand_read(warp, site->sources[0], values);
    for (unsigned lane = 0; lane < VM_LANES; lane++) {
        uint64_t window = values[lane] & ~WINDOW_OFFSET_MASK;
        /* Parameters lie within the global window; constants cannot be told from global data. */
        bool inside = space == PTX_SPACE_GLOBAL
                          ? window == 0 || window == WINDOW_PARAM
                          : space != PTX_SPACE_CONST && window == windows[space];
        values[lane] = inside ? UINT32_MAX : 0;
    }
    operand_write(warp, site->results[0], values);
}

void action_activemask(Warp *warp, const Site *site) {
    operand_write_uniform(warp, site->results[0], warp->active);
}

void action_zero(Warp *warp, const Site *site) { operand_write_uniform(warp, site->results[0], 0); }

/* The executor has no time of its own. A count that grows lets loops that wait on the clock end. */
void action_clock(Warp *warp, const Site *site) {
    enum { TICKS_PER_INSTRUCTION = 4 };
    bool high =
        site->numbers[0] == PTX_SPECIAL_CLOCK_HI || site->numbers[0] == PTX_SPECIAL_GLOBALTIMER_HI;
    uint64_t ticks = (warp_instructions(warp) + warp->spun) * TICKS_PER_INSTRUCTION;
    operand_write_uniform(warp, site->results[0], high ? ticks >> 32 : ticks);
}
