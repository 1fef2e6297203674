/* Folds `base + (index << shift)` into the load or store that uses it. The handler then checks four
   vectors of 32-bit indices, and the 64-bit arithmetic on every lane goes away. */
#include "vm/lower/plan.h"

#include <string.h>

enum { MAX_SHIFT = 12 };

/* Data flow only: a value that merely comes out of divergent code counts as uniform. */
static void find_varying_values(Plan *plan) {
    enum { ROUNDS = 3 };
    for (int round = 0; round < ROUNDS; round++) {
        for (const Step *step = plan->steps.items; step < plan->steps.items + plan->steps.count;
             step++) {
            bool varies = step->kind == STEP_ACTION && step->action != action_frame;
            for (unsigned s = 0; s < step->source_count; s++)
                varies |= value_of(plan, step->sources[s])->varies;
            for (unsigned r = 0; step->kind != STEP_REMOVED && r < step->result_count; r++)
                value_of(plan, step->results[r])->varies |= varies;
        }
    }
}

typedef struct {
    ValueId index;
    unsigned shift;
    bool is_signed;
} Scaled;

static bool is_sum(const Step *step) {
    return step && (step->form == PTX_FORM_add_s64 || step->form == PTX_FORM_add_u64 ||
                    step->form == PTX_FORM_add_s32 || step->form == PTX_FORM_add_u32);
}

static bool constant_source(const Plan *plan, const Step *step, uint64_t *bits) {
    return step->source_count > 1 && plan_is_constant(plan, step->sources[1], bits);
}

/* Reads a 64-bit value as an extended 32-bit index times a power of two. */
static bool find_scaled(const Plan *plan, ValueId value, uint32_t user, Scaled *scaled) {
    const Step *step = plan_recipe(plan, value, user);
    uint64_t bits;
    *scaled = (Scaled){0};
    if (step && step->form == PTX_FORM_shl_b64 && constant_source(plan, step, &bits) &&
        bits <= MAX_SHIFT) {
        scaled->shift = (unsigned)bits;
        step = plan_recipe(plan, step->sources[0], user);
    }
    if (!step)
        return false;
    if (step->form == PTX_FORM_mul_wide_s32 || step->form == PTX_FORM_mul_wide_u32) {
        if (!constant_source(plan, step, &bits) || __builtin_popcountll(bits) != 1)
            return false;
        scaled->shift += (unsigned)__builtin_ctzll(bits);
    } else if (step->form != PTX_FORM_cvt_s64_s32 && step->form != PTX_FORM_cvt_u64_u32) {
        return false;
    }
    scaled->index = step->sources[0];
    scaled->is_signed = step->form == PTX_FORM_mul_wide_s32 || step->form == PTX_FORM_cvt_s64_s32;
    return scaled->shift <= MAX_SHIFT;
}

static void fold_offsets(const Plan *plan, Step *access, uint32_t user) {
    uint64_t bits;
    for (const Step *sum; is_sum(sum = plan_recipe(plan, access->sources[0], user)) &&
                          constant_source(plan, sum, &bits);) {
        int64_t offset = access->address.wraps ? (int32_t)bits : (int64_t)bits;
        if (offset != (int32_t)offset ||
            __builtin_add_overflow(access->address.offset, offset, &(int32_t){0}))
            return;
        access->address.offset += (int32_t)offset;
        access->sources[0] = sum->sources[0];
    }
}

static void fuse_wide(const Plan *plan, Step *access, uint32_t user) {
    const Step *sum = plan_recipe(plan, access->sources[0], user);
    for (int side = 0; is_sum(sum) && side < 2; side++) {
        Scaled scaled;
        ValueId base = sum->sources[side];
        if (value_of(plan, base)->varies || !find_scaled(plan, sum->sources[!side], user, &scaled))
            continue;
        memmove(access->sources + 2, access->sources + 1,
                (access->source_count++ - 1u) * sizeof(ValueId));
        access->sources[0] = scaled.index;
        access->sources[1] = base;
        access->address.indexed = true;
        access->address.shift = (uint8_t)scaled.shift;
        access->address.index_is_signed = scaled.is_signed;
        return;
    }
}

/* A 32-bit address is its own index already; a shift can still go. */
static void fuse_narrow(const Plan *plan, Step *access, uint32_t user) {
    const Step *shift = plan_recipe(plan, access->sources[0], user);
    uint64_t bits;
    if (shift && shift->form == PTX_FORM_shl_b32 && constant_source(plan, shift, &bits) &&
        bits <= MAX_SHIFT) {
        access->sources[0] = shift->sources[0];
        access->address.shift = (uint8_t)bits;
    }
}

void plan_fuse_addresses(Plan *plan) {
    plan_analyse(plan);
    find_varying_values(plan);
    for (uint32_t i = 0; i < plan->steps.count; i++) {
        Step *step = &plan->steps.items[i];
        if (step->kind != STEP_LOAD && step->kind != STEP_STORE)
            continue;
        fold_offsets(plan, step, i);
        if (step->address.wraps)
            fuse_narrow(plan, step, i);
        else
            fuse_wide(plan, step, i);
    }
}
