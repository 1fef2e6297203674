/* Chooses a handler for each step, and writes both versions of each segment. */
#include "base/util.h"
#include "vm/lower/plan.h"
#include "vm/simd/unit.h"

#include <string.h>

typedef struct {
    Plan *plan;
    const VectorUnit *unit;
    Segment *segments;
    Op *ops; /* of the segment being written */
    size_t op_count;
    Slot (*scratch)[2]; /* by result and width: 0 until it is needed, then the slot plus one */
} Emitter;

static Op *add_op(Emitter *emitter, Handler *handler) {
    Op *op = &emitter->ops[emitter->op_count++];
    *op = (Op){.run = handler};
    return op;
}

static Operand *operands_of(Plan *plan, const ValueId *values, unsigned count) {
    Operand *operands = plan_keep(plan, count, sizeof *operands);
    for (unsigned i = 0; i < count; i++)
        operands[i] = (Operand){value_of(plan, values[i])->slot, value_of(plan, values[i])->wide};
    return operands;
}

static Site *make_site(Emitter *emitter, const Step *step, const Slot *result_slots) {
    Plan *plan = emitter->plan;
    Operand *results = operands_of(plan, step->results, step->result_count);
    for (unsigned r = 0; r < step->result_count; r++)
        results[r].slot = result_slots[r];
    const Segment **targets = plan_keep(plan, step->target_count, sizeof(const Segment *));
    for (uint32_t t = 0; t < step->target_count; t++)
        targets[t] = &emitter->segments[step->targets[t]];
    Site *site = plan_keep(plan, 1, sizeof *site);
    *site = (Site){.instruction = &plan->ptx->instructions[step->instruction],
                   .index = step->instruction,
                   .results = results,
                   .sources = operands_of(plan, step->sources, step->source_count),
                   .result_count = step->result_count,
                   .source_count = step->source_count,
                   .modifiers = step->modifiers,
                   .numbers = {step->numbers[0], step->numbers[1]},
                   .next = step->target_count ? targets[0] : NULL,
                   .targets = targets};
    return site;
}

static Slot source_slot(const Emitter *emitter, const Step *step, unsigned index) {
    return index < step->source_count ? value_of(emitter->plan, step->sources[index])->slot : 0;
}

static void emit_lane(Emitter *emitter, const Step *step, const Slot *results) {
    PtxModifiers rounding = step->modifiers & (PTX_ROUNDING & ~PTX_RN);
    if (rounding)
        add_op(emitter, emitter->unit->set_rounding)->rounding = rounding;
    Handler *simd = step->modifiers & ~(PTX_ROUNDING | PTX_FTZ)
                        ? NULL
                        : emitter->unit->lanes[step->form][(step->modifiers & PTX_FTZ) != 0];
    Op *op = add_op(emitter, simd ? simd : handle_scalar_lanes);
    if (simd) {
        op->d = results[0];
        op->a = source_slot(emitter, step, 0);
        op->b = source_slot(emitter, step, 1);
        op->c = source_slot(emitter, step, 2);
        op->e = source_slot(emitter, step, 3);
    } else {
        Site *site = make_site(emitter, step, results);
        site->lane = lane_functions[step->form];
        op->site = site;
    }
    if (rounding)
        add_op(emitter, emitter->unit->set_rounding)->rounding = PTX_RN;
}

static Element element_of(PtxType type) {
    switch (ptx_type_bits(type)) {
    case 8: return type == PTX_S8 ? ELEMENT_S8 : ELEMENT_U8;
    case 16: return type == PTX_S16 ? ELEMENT_S16 : ELEMENT_U16;
    case 32: return ELEMENT_32;
    default: return ELEMENT_64;
    }
}

static Handler *access_handler(const Emitter *emitter, const Step *step, Addressing *address) {
    const VectorUnit *unit = emitter->unit;
    const PtxInstruction *instruction = &emitter->plan->ptx->instructions[step->instruction];
    bool loads = step->kind == STEP_LOAD, is_vector = instruction->vector > 1;
    Element element = element_of(instruction->types[0]);
    /* Ordered accesses need fences, and a strong vector must not be torn. */
    bool is_delicate = instruction->order > PTX_ORDER_RELAXED ||
                       (instruction->order != PTX_ORDER_WEAK && is_vector);
    bool is_private = address->space == PTX_SPACE_LOCAL || address->space == PTX_SPACE_PARAM;
    if (is_delicate || (address->space == PTX_SPACE_CONST && !loads) ||
        (is_private && element < ELEMENT_32))
        return loads ? handle_any_load : handle_any_store;
    if (is_private)
        return loads ? unit->load_local : unit->store_local;
    bool wide = element == ELEMENT_64;
    if (is_vector || element < ELEMENT_32 || address->shift > 2 + wide)
        return (loads ? unit->load_scattered : unit->store_scattered)[element];
    address->step_log2 = (uint8_t)(2 + wide - address->shift);
    return (loads ? unit->load_adjacent : unit->store_adjacent)[wide][address->indexed];
}

static void emit_access(Emitter *emitter, const Step *step, const Slot *results) {
    Addressing address = step->address;
    Op *op = add_op(emitter, access_handler(emitter, step, &address));
    op->address = address;
    op->a = source_slot(emitter, step, 0);
    op->b = address.indexed ? source_slot(emitter, step, 1) : 0;
    op->d = step->kind == STEP_LOAD ? results[0] : source_slot(emitter, step, 1 + address.indexed);
    op->site = make_site(emitter, step, results);
}

static void emit_step(Emitter *emitter, const Step *step, const Slot *results) {
    const VectorUnit *unit = emitter->unit;
    if (step->kind == STEP_LANE) {
        emit_lane(emitter, step, results);
    } else if (step->kind == STEP_LOAD || step->kind == STEP_STORE) {
        emit_access(emitter, step, results);
    } else if (step->kind == STEP_JUMP || step->kind == STEP_BRANCH) {
        Op *op = add_op(emitter, step->kind == STEP_JUMP ? unit->jump : unit->branch);
        op->a = source_slot(emitter, step, 0);
        op->taken = &emitter->segments[step->targets[0]];
        op->not_taken = &emitter->segments[step->targets[step->target_count - 1]];
    } else {
        Site *site = make_site(emitter, step, results);
        if (step->kind == STEP_ACTION)
            site->action = step->action;
        else
            site->control = step->control;
        add_op(emitter, step->kind == STEP_ACTION ? unit->action : unit->control)->site = site;
    }
}

static bool needs_blend(const Value *value) {
    return value->level == LEVEL_CODE && !value->is_temporary;
}

static Slot scratch_slot(Emitter *emitter, bool wide, unsigned result) {
    Slot *slot = &emitter->scratch[result][wide];
    if (!*slot)
        *slot = plan_new_slot(emitter->plan, wide, false) + 1;
    return *slot - 1;
}

static void emit_blended(Emitter *emitter, const Step *step, CodeVersion version) {
    Plan *plan = emitter->plan;
    Slot *slots = plan_scratch(plan, step->result_count, sizeof *slots);
    bool blends = version == VERSION_DIVERGED;
    for (unsigned r = 0; r < step->result_count; r++) {
        const Value *value = value_of(plan, step->results[r]);
        slots[r] = !blends || !needs_blend(value) ? value->slot
                   : step_is_move(step)           ? source_slot(emitter, step, 0)
                                                  : scratch_slot(emitter, value->wide, r);
    }
    if (!step_is_move(step) || slots[0] != source_slot(emitter, step, 0))
        emit_step(emitter, step, slots);
    for (unsigned r = 0; blends && r < step->result_count; r++) {
        const Value *value = value_of(plan, step->results[r]);
        if (slots[r] != value->slot) {
            Op *op = add_op(emitter, emitter->unit->blend[value->wide]);
            op->d = value->slot;
            op->a = slots[r];
        }
    }
}

static const Op *emit_steps(Emitter *emitter, const Step *steps, size_t count,
                            CodeVersion version) {
    size_t most = 1;
    for (size_t i = 0; i < count; i++)
        most += steps[i].kind == STEP_REMOVED ? 0 : 3 + steps[i].result_count;
    emitter->ops = plan_scratch(emitter->plan, most, sizeof(Op));
    emitter->op_count = 0;
    for (size_t i = 0; i < count; i++)
        if (steps[i].kind != STEP_REMOVED)
            emit_blended(emitter, &steps[i], version);
    if (steps[count - 1].kind < STEP_JUMP)
        add_op(emitter, emitter->unit->stop);
    return memcpy(plan_keep(emitter->plan, emitter->op_count, sizeof(Op)), emitter->ops,
                  emitter->op_count * sizeof(Op));
}

static void emit_segment(Emitter *emitter, uint32_t index) {
    const Plan *plan = emitter->plan;
    const PlanSegment *source = &plan->segments.items[index];
    const Step *steps = &plan->steps.items[source->first_step];
    size_t count = source->end_step - source->first_step;
    Segment *segment = &emitter->segments[index];
    segment->block = source->block == NONE ? plan->ptx->block_count : source->block;
    segment->weight = source->block == NONE ? 0 : plan->ptx->blocks[source->block].count;
    segment->instruction = source->instruction;
    segment->code[VERSION_CONVERGED] = emit_steps(emitter, steps, count, VERSION_CONVERGED);
    segment->only_exits = emitter->op_count == 1 && steps[count - 1].control == control_exit;
    segment->code[VERSION_DIVERGED] = emit_steps(emitter, steps, count, VERSION_DIVERGED);
}

static void emit_prologue(Emitter *emitter, Level level) {
    Plan *plan = emitter->plan;
    Prologue *prologue = &plan->kernel->prologues[level];
    Input *inputs = plan_keep(plan, plan->input_count, sizeof *inputs);
    prologue->inputs = inputs;
    for (const Value *value = plan->values.items; value < plan->values.items + plan->values.count;
         value++) {
        if (value->is_input && value->uses && value->level == level) {
            inputs[prologue->input_count] = value->input;
            inputs[prologue->input_count++].operand = (Operand){value->slot, value->wide};
        }
    }
    if (plan->hoisted[level].count)
        prologue->code = emit_steps(emitter, plan->hoisted[level].items, plan->hoisted[level].count,
                                    VERSION_CONVERGED);
}

void plan_emit(Plan *plan) {
    VmKernel *kernel = plan->kernel;
    Emitter emitter = {.plan = plan,
                       .unit = kernel->unit,
                       .segments = plan_keep(plan, plan->segments.count, sizeof(Segment))};
    size_t most_results = 0;
    for (size_t i = 0; i < plan->steps.count; i++)
        most_results = MAX(most_results, (size_t)plan->steps.items[i].result_count);
    emitter.scratch = plan_scratch(plan, most_results, sizeof *emitter.scratch);
    kernel->segments = emitter.segments;
    kernel->segment_count = (uint32_t)plan->segments.count;
    for (uint32_t s = 0; s < kernel->segment_count; s++)
        emit_segment(&emitter, s);
    for (Level level = 0; level < LEVEL_COUNT; level++)
        emit_prologue(&emitter, level);
    for (uint32_t r = 0; r < plan->ptx->routine_count; r++)
        plan->routines[r].entry =
            &emitter.segments[plan->labels.items[plan->ptx->routines[r].first_block]];
}
