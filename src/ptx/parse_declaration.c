/* Declarations of registers, variables and parameters, with their initial values. */
#include "ptx/parser.h"

#include "base/util.h"

enum { MAX_ALIGNMENT = 1 << 16, MAX_DIMENSIONS = 16 };

/* What stands before the names of a declaration. */
typedef struct {
    bool is_register;
    uint32_t vector;
    PtxVariable variable;
} Specifiers;

typedef struct {
    PtxType type;
    unsigned count;
    uint64_t lengths[MAX_DIMENSIONS + 1]; /* a first length of 0 is open; a vector adds one */
} Shape;

static unsigned type_bytes(PtxType type) { return (ptx_type_bits(type) + 7) / 8; }

bool at_declaration(const Parser *p) {
    PtxSpace space;
    return p->token.kind == TOKEN_WORD &&
           (token_equals(&p->token, "reg") || decode_space(&p->token, &space));
}

static void parse_attributes(Parser *p, PtxVariable *variable) {
    parser_expect(p, '(');
    if (!parser_accept_word(p, "managed"))
        parser_fail(p, WW_ERROR_UNSUPPORTED, "the attribute .%.*s is not supported",
                    (int)p->token.length, p->token.text);
    variable->is_managed = true;
    parser_expect(p, ')');
}

static uint32_t parse_alignment(Parser *p) {
    uint64_t alignment = parser_expect_count(p, MAX_ALIGNMENT, "an alignment");
    if (alignment == 0 || (alignment & (alignment - 1)))
        parser_fail(p, WW_ERROR_INPUT, "an alignment must be a power of two");
    return (uint32_t)alignment;
}

/* specifiers: (".reg" | space) (".align" n | ".vN" | type | ".attribute" ... | ".ptr" ...)* */
static Specifiers parse_specifiers(Parser *p) {
    if (!at_declaration(p))
        parser_expected(p, ".reg or a state space");
    Specifiers s = {.vector = 1, .variable.function = p->function};
    PtxVariable *variable = &s.variable;
    Token space = parser_advance(p);
    s.is_register = !decode_space(&space, &variable->space);
    for (bool describes_pointee = false; p->token.kind == TOKEN_WORD;) {
        if (parser_accept_word(p, "align")) {
            uint32_t alignment = parse_alignment(p);
            variable->alignment = describes_pointee ? variable->alignment : alignment;
        } else if (parser_accept_word(p, "ptr")) {
            describes_pointee = true;
        } else if (parser_accept_word(p, "attribute")) {
            parse_attributes(p, variable);
        } else if (parser_accept_word(p, "v2")) {
            s.vector = 2;
        } else if (parser_accept_word(p, "v4")) {
            s.vector = 4;
        } else if (parser_accept_word(p, "texref") || parser_accept_word(p, "samplerref") ||
                   parser_accept_word(p, "surfref")) {
            variable->type = PTX_U64;
        } else if (decode_type(&p->token, &variable->type) ||
                   (describes_pointee && decode_space(&p->token, &variable->pointee))) {
            parser_advance(p);
        } else {
            parser_expected(p, "a type");
        }
    }
    if (variable->type == PTX_NONE)
        parser_expected(p, "a type");
    if (!variable->alignment)
        variable->alignment = type_bytes(variable->type) * s.vector;
    return s;
}

uint32_t add_registers(Parser *p, PtxType type, uint32_t count) {
    if (p->registers.count + count > PTX_MAX_REGISTERS)
        parser_fail(p, WW_ERROR_LIMIT, "a function has more than %d registers", PTX_MAX_REGISTERS);
    for (uint32_t i = 0; i < count; i++)
        parser_push(p, &p->registers, type);
    return (uint32_t)p->registers.count - count;
}

static uint32_t declare_registers(Parser *p, const Specifiers *s) {
    if (p->function == PTX_NO_INDEX)
        parser_fail(p, WW_ERROR_UNSUPPORTED, "registers outside a function are not supported");
    /* A .b128 register is kept as a vector of two halves. */
    bool is_wide = s->variable.type == PTX_B128;
    PtxType type = is_wide ? PTX_B64 : s->variable.type;
    uint32_t width = is_wide ? 2 : s->vector;
    Token name = parser_expect_name(p);
    SymbolKind kind = SYMBOL_REGISTER;
    if (parser_accept(p, '<')) {
        if (width > 1)
            parser_fail(p, WW_ERROR_UNSUPPORTED,
                        "numbered vector or .b128 registers are not supported");
        kind = SYMBOL_REGISTER_RANGE;
        width = (uint32_t)parser_expect_count(p, PTX_MAX_REGISTERS, "a number of registers");
        parser_expect(p, '>');
    }
    uint32_t first = add_registers(p, type, width);
    parser_define(p, p->scope, name, kind, first, width);
    return first;
}

/* address: ("generic" "(" name ")" | name) ["+" constant] */
static PtxOperand parse_address_value(Parser *p) {
    Token name = parser_expect_name(p);
    if (token_equals(&name, "generic") && parser_accept(p, '(')) {
        name = parser_expect_name(p);
        parser_expect(p, ')');
    }
    Symbol symbol;
    if (!symbols_resolve(&p->symbols, p->scope, name.text, name.length, &symbol) ||
        (symbol.kind != SYMBOL_VARIABLE && symbol.kind != SYMBOL_FUNCTION))
        parser_fail(p, WW_ERROR_INPUT, "'%.*s' is not a variable or function", (int)name.length,
                    name.text);
    PtxOperand target = {.kind = PTX_OPERAND_VARIABLE, .type = PTX_U64, .index = symbol.index};
    if (symbol.kind == SYMBOL_FUNCTION) {
        target.kind = PTX_OPERAND_FUNCTION;
        p->functions.items[symbol.index].is_address_taken = true;
    }
    if (parser_at(p, '+') || parser_at(p, '-'))
        target.value = parse_constant(p).value;
    return target;
}

static void store_initial(Parser *p, uint64_t offset, int64_t value, unsigned bytes) {
    if (offset + bytes > PTX_MAX_INITIAL_BYTES)
        parser_fail(p, WW_ERROR_LIMIT, "an initial value is larger than 1 GiB");
    while (p->initial.count < offset + bytes)
        parser_push(p, &p->initial, 0);
    memcpy(p->initial.items + offset, &value, MIN(bytes, sizeof value));
}

static bool at_address(const Parser *p) {
    return p->token.kind == TOKEN_NAME && !token_equals(&p->token, "WARP_SZ");
}

/* scalar: constant | address | byte-mask "(" (constant | address) ")" */
static void parse_initial_scalar(Parser *p, PtxType type, uint64_t offset) {
    PtxOperand value = {0};
    Token after = parser_peek(p);
    if (at_address(p)) {
        if (type_bytes(type) != 8)
            parser_fail(p, WW_ERROR_INPUT, "an address needs a 64-bit element");
        PtxRelocation relocation = {offset, parse_address_value(p), -1};
        parser_push(p, &p->relocations, relocation);
    } else if (p->token.kind == TOKEN_INTEGER && p->token.bits && token_equals(&after, "(")) {
        int byte = __builtin_ctzll(parser_advance(p).bits) / 8;
        parser_expect(p, '(');
        if (at_address(p)) {
            PtxRelocation relocation = {offset, parse_address_value(p), byte};
            parser_push(p, &p->relocations, relocation);
        } else {
            value.value = parse_constant(p).value >> 8 * byte & 0xff;
        }
        parser_expect(p, ')');
    } else {
        value = parse_constant(p);
        convert_constant(p, &value, type);
    }
    store_initial(p, offset, value.value, type_bytes(type));
}

static uint64_t shape_bytes(Parser *p, const Shape *shape, unsigned from) {
    uint64_t bytes = type_bytes(shape->type);
    for (unsigned d = from; d < shape->count; d++)
        if (__builtin_mul_overflow(bytes, shape->lengths[d], &bytes) ||
            bytes > PTX_MAX_VARIABLE_BYTES)
            parser_fail(p, WW_ERROR_LIMIT, "a variable is larger than 1 TiB");
    return bytes;
}

/* initial: scalar | "{" [initial ("," initial)*] "}". Returns the number of elements. */
static uint64_t parse_initial(Parser *p, const Shape *shape, unsigned dimension, uint64_t offset) {
    if (dimension == shape->count) {
        parse_initial_scalar(p, shape->type, offset);
        return 1;
    }
    uint64_t count = 0, stride = shape_bytes(p, shape, dimension + 1);
    parser_expect(p, '{');
    for (bool more = !parser_at(p, '}'); more; more = parser_accept(p, ',')) {
        if (count == shape->lengths[dimension] && count > 0)
            parser_fail(p, WW_ERROR_INPUT, "more initial values than elements");
        parse_initial(p, shape, dimension + 1, offset + stride * count++);
    }
    parser_expect(p, '}');
    return count;
}

static Shape parse_shape(Parser *p, const Specifiers *s) {
    Shape shape = {.type = s->variable.type};
    while (parser_accept(p, '[')) {
        if (shape.count == MAX_DIMENSIONS)
            parser_fail(p, WW_ERROR_LIMIT, "an array has more than %d dimensions", MAX_DIMENSIONS);
        uint64_t length = parser_at(p, ']') ? 0 : (uint64_t)parse_constant(p).value;
        if (length == 0 && shape.count > 0)
            parser_fail(p, WW_ERROR_INPUT, "only the first dimension may be left open");
        shape.lengths[shape.count++] = length;
        parser_expect(p, ']');
    }
    if (s->vector > 1)
        shape.lengths[shape.count++] = s->vector;
    return shape;
}

static void parse_initialiser(Parser *p, Shape *shape, PtxVariable *variable) {
    if (variable->space != PTX_SPACE_GLOBAL && variable->space != PTX_SPACE_CONST)
        parser_fail(p, WW_ERROR_INPUT, "only .global and .const variables have initial values");
    p->initial.count = p->relocations.count = 0;
    uint64_t count = parse_initial(p, shape, 0, 0);
    if (shape->lengths[0] == 0)
        shape->lengths[0] = count;
    variable->initial = parser_keep(p, p->initial.items, p->initial.count, 1);
    variable->initial_size = p->initial.count;
    variable->relocations =
        parser_keep(p, p->relocations.items, p->relocations.count, sizeof(PtxRelocation));
    variable->relocation_count = (uint32_t)p->relocations.count;
}

static uint32_t declare_variable(Parser *p, const Specifiers *s, Linkage linkage) {
    Token name = parser_expect_name(p);
    PtxVariable variable = s->variable;
    variable.name = parser_keep_text(p, name.text, name.length);
    variable.is_extern = linkage.is_extern;
    Shape shape = parse_shape(p, s);

    /* Declared before its initial value, which may hold its own address. */
    uint32_t scope = linkage.is_linked ? 0 : p->scope, index = (uint32_t)p->variables.count;
    const Symbol *earlier = symbols_find_in(&p->symbols, scope, name.text, name.length);
    if (linkage.is_linked && earlier && earlier->kind == SYMBOL_VARIABLE) {
        index = earlier->index;
    } else {
        parser_define(p, scope, name, SYMBOL_VARIABLE, index, 1);
        parser_push(p, &p->variables, (PtxVariable){.is_extern = true});
    }
    if (parser_accept(p, '='))
        parse_initialiser(p, &shape, &variable);
    variable.size = shape_bytes(p, &shape, 0);
    if (p->variables.items[index].is_extern)
        p->variables.items[index] = variable;
    return index;
}

void parse_declaration(Parser *p, Linkage linkage) {
    Specifiers s = parse_specifiers(p);
    do {
        if (s.is_register)
            declare_registers(p, &s);
        else
            declare_variable(p, &s, linkage);
    } while (parser_accept(p, ','));
    parser_expect(p, ';');
}

PtxOperand parse_parameter(Parser *p) {
    Specifiers s = parse_specifiers(p);
    PtxOperand parameter = {.kind = PTX_OPERAND_VARIABLE, .type = s.variable.type};
    if (s.is_register) {
        parameter.kind = PTX_OPERAND_REGISTER;
        parameter.index = declare_registers(p, &s);
        if (parameter.index + 1 != p->registers.count)
            parser_fail(p, WW_ERROR_UNSUPPORTED, "vector register parameters are not supported");
    } else if (s.variable.space == PTX_SPACE_PARAM) {
        parameter.index = declare_variable(p, &s, (Linkage){0});
    } else {
        parser_fail(p, WW_ERROR_INPUT, "a parameter must be .param or .reg");
    }
    return parameter;
}
