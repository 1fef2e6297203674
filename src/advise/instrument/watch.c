/* The first build. Probes go into the program as it stands, which becomes the watching code; a copy
   without them is the fast code. See probe/watch.h. */
#include "advise/instrument/program.h"

#include <stddef.h>

#define WATCHING "ww_watch_" /* the fast code drops such calls */

enum { RECORDS_ALIGNMENT = 1 << 16 };

typedef enum { ASSIGNED_BEFORE, ASSIGNED_NOW, ASSIGNED_EARLIER } Age;

static Value records;
static Value *began_variables; /* for each loop: the clock when it was entered */

static Value loop_field(const Loop *loop, size_t offset) {
    return ir_offset(records, sizeof(WatchRecords) + loop_id(loop) * sizeof(LoopRecord) + offset);
}

static Value new_variable(Value function, LLVMTypeRef type) {
    ir_at_start(LLVMGetEntryBasicBlock(function));
    return LLVMBuildAlloca(builder, type, "");
}

static Value is_equal(Value a, Value b) { return LLVMBuildICmp(builder, LLVMIntEQ, a, b, ""); }

/* Where the value that goes round the loop is computed. */
static Value find_assignment(const Loop *loop, Value value, Map *seen) {
    if (!loop_has(loop, value) || map_get(seen, value))
        return NULL;
    map_put(seen, value, 1);
    if (!LLVMIsAPHINode(value))
        return value;
    for (unsigned i = 0; i < LLVMCountIncoming(value); i++) {
        Value found = find_assignment(loop, LLVMGetIncomingValue(value, i), seen);
        if (found)
            return found;
    }
    return NULL;
}

static uint32_t writer_site(const Loop *loop, Value phi) {
    Value writer = find_assignment(loop, ir_incoming(phi, loop->latch), &(Map){0});
    return source_add_site(writer ? writer : phi, source_variable(phi));
}

static Value age_of(const Map *ages, Value value) {
    Value age = (Value)map_get(ages, value);
    return age ? age : int32(ASSIGNED_NOW);
}

/* A variable that looks carried may be assigned before each use that really happens. So a second
   web of phis follows the age of its value, and each use reports a stale one. */
static void watch_variable(const Loop *loop, Value start) {
    Values web = {0};
    Map ages = {0};
    uint32_t writer = writer_site(loop, start);
    push(&web, start);
    for (size_t i = 0; i < web.count; i++) {
        Value phi = web.items[i];
        if (map_get(&ages, phi))
            continue;
        ir_before(phi);
        map_put(&ages, phi, (uintptr_t)LLVMBuildPhi(builder, LLVMInt32Type(), ""));
        EACH_USE(use, phi) {
            Value user = LLVMGetUser(use);
            if (!loop_has(loop, user) || user == start)
                continue;
            bool passes_on = LLVMIsAPHINode(user) && LLVMGetInstructionParent(user) != loop->header;
            if (passes_on) {
                push(&web, user);
                continue;
            }
            /* What another variable takes round the loop counts as used. */
            ir_before(LLVMIsAPHINode(user) ? LLVMGetBasicBlockTerminator(loop->latch) : user);
            Value is_stale = is_equal(age_of(&ages, phi), int32(ASSIGNED_EARLIER));
            ir_probe(WATCHING "variable", int32(loop_id(loop)),
                     int32(source_add_site(user, source_variable(start))), int32(writer),
                     LLVMBuildZExt(builder, is_stale, LLVMInt32Type(), ""));
        }
    }
    EACH_ITEM(phi, web) {
        Value age = age_of(&ages, *phi);
        for (unsigned i = LLVMCountIncoming(age); i < LLVMCountIncoming(*phi); i++) {
            Block from = LLVMGetIncomingBlock(*phi, i);
            Value incoming = age_of(&ages, LLVMGetIncomingValue(*phi, i));
            if (*phi == start) {
                ir_before(LLVMGetBasicBlockTerminator(from));
                incoming =
                    from == loop->preheader
                        ? int32(ASSIGNED_BEFORE)
                        : LLVMBuildSelect(builder, is_equal(incoming, int32(ASSIGNED_BEFORE)),
                                          incoming, int32(ASSIGNED_EARLIER), "");
            }
            LLVMAddIncoming(age, &incoming, &from, 1);
        }
    }
}

typedef struct {
    const Loop *loop;
    Value phi;
    bool may_be_strided;
} Suspect;
typedef VECTOR(Suspect) Suspects;

static json_t *describe_loop(const Loop *loop, Suspects *suspects) {
    json_t *description = source_describe_loop(loop), *reductions = json_array();
    EACH_PHI(phi, loop->header) {
        UpdateKind kind;
        if (induction_is_plain(loop, phi))
            continue;
        if (!reduction_in_register(loop, phi, &kind))
            push(suspects, (Suspect){loop, phi, induction_may_be_strided(loop, phi)});
        else if (kind)
            json_array_append_new(reductions, json_pack("[ii]", writer_site(loop, phi), kind));
    }
    json_object_set_new(description, "reductions", reductions);
    json_object_set_new(description, "nests_perfectly",
                        json_boolean(loop->parent >= 0 &&
                                     induction_nests_perfectly(&loops.items[loop->parent], loop)));
    return description;
}

static void watch_suspect(const Suspect *suspect) {
    const Loop *loop = suspect->loop;
    if (!suspect->may_be_strided) {
        watch_variable(loop, suspect->phi);
        return;
    }
    ir_at_start(loop->header);
    ir_probe(WATCHING "stride", int32(loop_id(loop)),
             int32(source_add_site(suspect->phi, source_variable(suspect->phi))),
             int32(writer_site(loop, suspect->phi)), ir_widen(suspect->phi));
}

/* For each way into an exit: the site of a branch that depends on data, plus one; or 0. */
static Value exit_cause(const Loop *loop, Block exit) {
    ir_before(LLVMGetFirstInstruction(exit));
    Value cause = LLVMBuildPhi(builder, LLVMInt32Type(), "");

    EACH_USE(use, LLVMBasicBlockAsValue(exit)) {
        Value branch = LLVMGetUser(use);
        Block from = LLVMGetInstructionParent(branch);
        Value site = ir_incoming(cause, from);
        bool is_plain = !loop_has_block(loop, from) || induction_counts(loop, branch);
        if (!site)
            site = int32(is_plain ? 0 : source_add_site(branch, "exit") + 1);
        LLVMAddIncoming(cause, &site, &from, 1);
    }
    return cause;
}

/* Both versions count, and both note an exit that data decided. */
static void count_loop(const Loop *loop, const Value *causes) {
    Value turns = new_variable(loop->function, LLVMInt64Type());
    Value began = began_variables[loop_id(loop)] = new_variable(loop->function, LLVMInt32Type());
    ir_before(LLVMGetBasicBlockTerminator(loop->preheader));
    Value clock =
        LLVMBuildLoad2(builder, LLVMInt32Type(), ir_extern("ww_watch_clock", LLVMInt32Type()), "");
    LLVMBuildStore(builder, LLVMBuildAdd(builder, clock, int32(1), ""), began);
    LLVMBuildStore(builder, int64(0), turns);
    ir_add_to(loop_field(loop, offsetof(LoopRecord, entries)), int64(1));
    ir_at_start(loop->body);
    ir_add_to(turns, int64(1));
    for (size_t i = 0; causes && i < loop->exits.count; i++) {
        ir_at_start(loop->exits.items[i]);
        ir_add_to(loop_field(loop, offsetof(LoopRecord, turns)),
                  LLVMBuildLoad2(builder, LLVMInt64Type(), turns, ""));
        Value exit = loop_field(loop, offsetof(LoopRecord, data_exit));
        if (LLVMCountIncoming(causes[i]) > 1 || !LLVMIsNull(operand(causes[i], 0)))
            LLVMBuildStore(builder,
                           LLVMBuildSelect(builder, is_equal(causes[i], int32(0)),
                                           LLVMBuildLoad2(builder, LLVMInt32Type(), exit, ""),
                                           causes[i], ""),
                           exit);
        ir_probe(WATCHING "leave", int32(loop_id(loop)),
                 LLVMBuildLoad2(builder, LLVMInt32Type(), began, ""));
    }
}

static void watch_library_call(Value call, const LibraryAccess *access, Value site) {
    Value bytes = access->size ? ir_widen(operand(call, access->size - 1))
                               : int64(access->bytes ? (uint64_t)access->bytes : INT64_MAX);
    for (int i = (int)strlen(access->use); i-- > 0;) {
        if (strchr("rbt", access->use[i]))
            ir_probe(access->use[i] == 't' ? WATCHING "read_text" : WATCHING "read",
                     operand(call, i), bytes, site);
        if (strchr("wb", access->use[i]))
            ir_probe(WATCHING "write", operand(call, i), bytes, site, int32(0));
    }
}

static void watch_call(Value call, Value site) {
    Value start, bytes;
    const char *name = ir_callee_name(call);
    if (library_access(call)) {
        watch_library_call(call, library_access(call), site);
    } else if (strcmp(name, "realloc") != 0 && library_allocation(call, &start, &bytes)) {
        ir_probe(WATCHING "forget", start, bytes);
        ir_probe(WATCHING "heap", site, int32(1));
    } else if (!strcmp(name, "free")) {
        ir_probe(WATCHING "heap", site, int32(UINT32_MAX));
    } else if (!ir_callee(call) && !LLVMIsAInlineAsm(LLVMGetCalledValue(call))) {
        ir_probe(WATCHING "indirect_call", LLVMGetCalledValue(call), site);
    } else if (opcode(LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(call))) !=
               LLVMUnreachable) {
        ir_probe(WATCHING "call", site);
    }
    if (library_starts_threads(call))
        ir_probe("ww_note_threads");
}

/* Does the store change an element of an array? A variable that every iteration overwrites just
   keeps its last value. */
static Value store_matters(Value store) {
    Value address = ir_address(store), value = operand(store, 0);
    uint64_t bytes = ir_bytes(LLVMTypeOf(value));
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    bool is_float = kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
    if (ir_is_fixed_place(address) || LLVMGetVolatile(store))
        return int32(0);
    if (!is_float && kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind)
        return int32(1);
    if (is_float)
        value = LLVMBuildBitCast(builder, value, LLVMIntType(8 * (unsigned)bytes), "");
    Value old = LLVMBuildLoad2(builder, LLVMTypeOf(value), address, "");
    LLVMSetAlignment(old, LLVMGetAlignment(store));
    Value differs = LLVMBuildFreeze(builder, LLVMBuildICmp(builder, LLVMIntNE, old, value, ""), "");
    return LLVMBuildZExt(builder, differs, LLVMInt32Type(), "");
}

typedef struct {
    Map silent;   /* loads and stores that an update's probe stands for */
    Map counters; /* stores that advance a loop */
    Map updates;  /* from where the probe goes, to the store */
    Map kinds;    /* of such a store */
} Roles;

static void find_update(Value store, Roles *roles) {
    MemoryUpdate update = reduction_in_memory(store);
    if (!update.kind || map_get(&roles->counters, store))
        return;
    map_put(&roles->silent, store, 1);
    for (int i = 0; i < 2 && update.loads[i]; i++)
        map_put(&roles->silent, update.loads[i], 1);
    bool is_conditional = update.kind == UPDATE_MIN || update.kind == UPDATE_MAX;
    map_put(&roles->updates, is_conditional ? update.loads[0] : store, (uintptr_t)store);
    map_put(&roles->kinds, store, update.kind);
}

static void watch_access(Value access, const Roles *roles) {
    LLVMOpcode code = opcode(access);
    Value site = int32((uint32_t)source_site(access)), address = ir_address(access);
    Value bytes = int64(ir_bytes(LLVMTypeOf(code == LLVMLoad    ? access
                                            : code == LLVMStore ? operand(access, 0)
                                                                : operand(access, 1))));
    Value store = (Value)map_get(&roles->updates, access);
    if (store)
        ir_probe(WATCHING "update", address, bytes, int32((uint32_t)source_site(store)),
                 int32(map_get(&roles->kinds, store)));
    if (map_get(&roles->counters, access))
        ir_probe(WATCHING "forget", address, bytes);
    if (map_get(&roles->silent, access) || map_get(&roles->counters, access))
        return;
    if (code != LLVMStore)
        ir_probe(WATCHING "read", address, bytes, site);
    if (code != LLVMLoad)
        ir_probe(WATCHING "write", address, bytes, site,
                 code == LLVMStore ? store_matters(access) : int32(0));
}

static void forget_frame(Value function, Values instructions) {
    EACH_ITEM(variable, instructions)
        if (LLVMIsAAllocaInst(*variable)) {
            ir_after(*variable);
            ir_probe(WATCHING "forget", *variable,
                     LLVMBuildMul(builder, ir_widen(operand(*variable, 0)),
                                  int64(ir_bytes(LLVMGetAllocatedType(*variable))), ""));
        }
    unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMAttributeRef copied = LLVMGetEnumAttributeAtIndex(function, i + 1, by_value);
        ir_at_start(LLVMGetEntryBasicBlock(function));
        if (copied)
            ir_probe(WATCHING "forget", LLVMGetParam(function, i),
                     int64(ir_bytes(LLVMGetTypeAttributeValue(copied))));
    }
}

static void watch_caller_copies(Value call) {
    unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMAttributeRef copied = LLVMGetCallSiteEnumAttribute(call, i + 1, by_value);
        if (copied)
            ir_probe(WATCHING "read", operand(call, (int)i),
                     int64(ir_bytes(LLVMGetTypeAttributeValue(copied))),
                     int32(source_add_site(call, "an argument")));
    }
}

static void watch_function(Value function, Values instructions, const Roles *roles) {
    EACH_ITEM(instruction, instructions) {
        ir_before(*instruction);
        if (opcode(*instruction) == LLVMCall)
            watch_caller_copies(*instruction);
        if (source_site(*instruction) < 0)
            continue;
        if (opcode(*instruction) == LLVMCall)
            watch_call(*instruction, int32((uint32_t)source_site(*instruction)));
        else
            watch_access(*instruction, roles);
    }
    forget_frame(function, instructions);
}

static Value is_set(Value flag, bool is_volatile) {
    Value byte = LLVMBuildLoad2(builder, LLVMInt8Type(), flag, "");
    LLVMSetVolatile(byte, is_volatile);
    return LLVMBuildIsNotNull(builder, byte, "");
}

/* A fast loop without loops inside is only tested on entry, so that it can be vectorised. */
static void join_loop(const Loop *loop, Blocks watching, const Map *fast) {
    Block fast_header = (Block)map_get(fast, loop->header);
    Block turn = LLVMAppendBasicBlock(loop->function, "");
    Block test = LLVMAppendBasicBlock(loop->function, "");
    Block fast_entry = LLVMAppendBasicBlock(loop->function, "");
    EACH_ITEM(block, watching) {
        clone_redirect(*block, loop->header, turn);
        if (!loop->is_leaf || *block == loop->preheader)
            clone_redirect((Block)map_get(fast, *block), fast_header, test);
    }
    LLVMPositionBuilderAtEnd(builder, turn);
    Value began = LLVMBuildLoad2(builder, LLVMInt32Type(), began_variables[loop_id(loop)], "");
    Value goes_on = ir_call(LLVMInt8Type(), WATCHING "turn", int32(loop_id(loop)), began);
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, goes_on, ""), loop->header, fast_entry);
    LLVMPositionBuilderAtEnd(builder, test);
    LLVMBuildCondBr(builder, is_set(loop_field(loop, offsetof(LoopRecord, asleep)), true),
                    fast_entry, turn);
    LLVMPositionBuilderAtEnd(builder, fast_entry);
    LLVMBuildBr(builder, fast_header);
}

static void add_fast_code(Value function) {
    Blocks all = clone_list_blocks(function), watching = {all.items + 1, all.count - 1, 0};
    Map fast = {0};
    Blocks copies = clone_blocks(watching, function, &fast, WATCHING);
    EACH_ITEM(block, copies)
        EACH_INSTRUCTION(instruction, *block)
            clone_call_plain(instruction);
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(all.items[0]));
    LLVMPositionBuilderAtEnd(builder, all.items[0]);
    LLVMBuildCondBr(builder, is_set(ir_extern("ww_watch_is_on", LLVMInt8Type()), false),
                    watching.items[0], copies.items[0]);
    EACH_ITEM(loop, loops)
        if (loop->function == function)
            join_loop(loop, watching, &fast);
}

static void define_constant(const char *name, Value value) {
    Value global = LLVMAddGlobal(module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
}

/* What a pointer may call without hiding anything. */
static void list_known_functions(void) {
    Values known = {0};
    EACH_FUNCTION(function) {
        bool is_pointed_to = false;
        EACH_USE(use, function)
            is_pointed_to |= ir_callee(LLVMGetUser(use)) != function;
        if (is_pointed_to && (!LLVMIsDeclaration(function) || library_is_math(ir_name(function))))
            push(&known, function);
    }
    define_constant("ww_watch_functions",
                    LLVMConstArray2(pointer_type(), known.items, known.count));
    define_constant("ww_watch_function_count", int32(known.count));
}

static void define_records(void) {
    size_t bytes = sizeof(WatchRecords) + loops.count * sizeof(LoopRecord);
    LLVMTypeRef type = LLVMArrayType2(LLVMInt8Type(), round_up(bytes, RECORDS_ALIGNMENT));
    records = LLVMAddGlobal(module, type, "ww_watch_records");
    LLVMSetInitializer(records, LLVMConstNull(type));
    LLVMSetAlignment(records, RECORDS_ALIGNMENT);
    LLVMSetVisibility(records, LLVMHiddenVisibility);
}

static bool is_loop_free(Value function) { return !program_may_loop(function); }

/* All analysis comes before the first probe, whose uses of values would confuse it. */
json_t *watch_build(void) {
    json_t *descriptions = json_array();
    Suspects suspects = {0};
    Roles roles = {0};
    Values functions = {0}, causes = {0};
    VECTOR(Values) bodies = {0};
    list_known_functions();
    EACH_ITEM(loop, loops) {
        json_array_append_new(descriptions, describe_loop(loop, &suspects));
        if (induction_in_memory(loop))
            map_put(&roles.counters, induction_in_memory(loop), 1);
    }
    EACH_FUNCTION(function) {
        if (LLVMIsDeclaration(function))
            continue;
        push(&functions, function);
        push(&bodies, ir_instructions(function));
        EACH_ITEM(instruction, bodies.items[bodies.count - 1])
            if (opcode(*instruction) == LLVMStore)
                find_update(*instruction, &roles);
    }
    EACH_ITEM(loop, loops)
        EACH_ITEM(exit, loop->exits)
            push(&causes, exit_cause(loop, *exit));

    define_records();
    began_variables = allocate(loops.count, sizeof(Value));
    EACH_ITEM(suspect, suspects)
        watch_suspect(suspect);
    for (size_t i = 0; i < functions.count; i++)
        watch_function(functions.items[i], bodies.items[i], &roles);
    for (size_t i = 0, first_cause = 0; i < loops.count;
         first_cause += loops.items[i++].exits.count)
        count_loop(&loops.items[i], causes.items + first_cause);
    clone_prepare();
    clone_plain_functions(is_loop_free, WATCHING);
    EACH_ITEM(function, functions)
        add_fast_code(*function);
    define_constant("ww_watch_loop_count", int32(loops.count));
    define_constant("ww_watch_site_count", int32(json_array_size(source_sites)));
    return json_pack("{so so so}", "loops", descriptions, "sites", source_sites, "files",
                     source_files);
}
