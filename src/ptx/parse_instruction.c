/* One instruction: its guard, words and operands. */
#include "ptx/parser.h"

#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_WORDS = 24, MAX_SPELLING = 200 };

static const struct {
    const char *name;
    unsigned count;
} specials[] = {
#define SPECIAL(id, spelling, count) {spelling, count},
    PTX_SPECIALS(SPECIAL)
#undef SPECIAL
};

/* Special registers of the manual that we do not have, by prefix. */
static const char *const unsupported_specials[] = {
    "%cluster",       "%nclusterid",     "%is_explicit_cluster", "%pm",
    "%reserved_smem", "%aggr_smem_size", "%current_graph_exec",
};

static void add_operand(Parser *p, PtxOperand operand) {
    if (p->operands.count == PTX_MAX_OPERANDS)
        parser_fail(p, WW_ERROR_LIMIT, "an instruction has more than %d operands",
                    PTX_MAX_OPERANDS);
    parser_push(p, &p->operands, operand);
}

/* The instruction is valid PTX, but we cannot run it because of `name`. */
static void note_unsupported(Parser *p, Token name) {
    if (p->unsupported_operand.kind == TOKEN_END)
        p->unsupported_operand = name;
}

/* .x .y .z .w, or .r .g .b .a; -1 if there is none. */
static int accept_component(Parser *p) {
    static const char letters[] = "xyzwrgba";
    const char *letter = p->token.kind == TOKEN_WORD && p->token.length == 1
                             ? strchr(letters, p->token.text[0])
                             : NULL;
    if (!letter)
        return -1;
    parser_advance(p);
    return (int)(letter - letters) % 4;
}

/* Cooperative groups keep the barriers of tiles wider than a warp in shared memory that the driver
   reserves. Here that is a variable, declared at its first use. */
static PtxOperand declare_reserved_shared(Parser *p, Token name) {
    enum { TILE_SCRATCH_BYTES = 288 };
    uint32_t index = (uint32_t)p->variables.count;
    parser_push(p, &p->variables,
                (PtxVariable){.name = "reserved for tiles",
                              .space = PTX_SPACE_SHARED,
                              .type = PTX_B8,
                              .size = TILE_SCRATCH_BYTES,
                              .alignment = 16,
                              .function = PTX_NO_INDEX});
    parser_define(p, 0, name, SYMBOL_VARIABLE, index, 1);
    return (PtxOperand){.kind = PTX_OPERAND_VARIABLE, .index = index};
}

static bool parse_special(Parser *p, Token name, PtxOperand *operand) {
    if (token_equals(&name, "%reserved_smem_offset_1")) {
        *operand = declare_reserved_shared(p, name);
        return true;
    }
    for (uint32_t id = 0; id < COUNT_OF(specials); id++) {
        size_t length = strlen(specials[id].name);
        if (strncmp(name.text, specials[id].name, length) != 0)
            continue;
        char *end = (char *)name.text + length;
        bool is_numbered = specials[id].count > 3 && length < name.length;
        long number = is_numbered ? strtol(end, &end, 10) : 0;
        if (end != name.text + name.length)
            continue;
        if (specials[id].count == 3)
            number = accept_component(p);
        if (number < 0 || number >= specials[id].count)
            parser_fail(p, WW_ERROR_INPUT, "%s has no such component", specials[id].name);
        *operand = (PtxOperand){.kind = PTX_OPERAND_SPECIAL, .index = id, .value = number};
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(unsupported_specials); i++) {
        if (strncmp(name.text, unsupported_specials[i], strlen(unsupported_specials[i])) == 0) {
            accept_component(p);
            note_unsupported(p, name);
            return true;
        }
    }
    return false;
}

static void parse_register(Parser *p, Symbol symbol, bool negated) {
    int component = symbol.count > 1 ? accept_component(p) : -1;
    if (component >= (int)symbol.count)
        parser_fail(p, WW_ERROR_INPUT, "the vector has no such component");
    if (p->token.kind == TOKEN_WORD) /* a byte or half-word selector */
        note_unsupported(p, parser_advance(p));
    for (uint32_t i = 0; i < symbol.count; i++)
        if (component < 0 || i == (uint32_t)component)
            add_operand(p, (PtxOperand){.kind = PTX_OPERAND_REGISTER,
                                        .index = symbol.index + i,
                                        .negated = negated});
}

static int64_t parse_offset(Parser *p) {
    return parser_at(p, '+') || parser_at(p, '-') ? parse_constant(p).value : 0;
}

static void parse_variable_use(Parser *p, uint32_t index) {
    PtxOperand operand = {.kind = PTX_OPERAND_VARIABLE, .index = index};
    if (parser_accept(p, '[')) {
        uint64_t element_bytes = ptx_type_bits(p->variables.items[index].type) / 8;
        operand.value = (int64_t)((uint64_t)parse_constant(p).value * element_bytes);
        parser_expect(p, ']');
    } else {
        operand.value = parse_offset(p);
    }
    add_operand(p, operand);
}

/* scalar: "_" | ["!"] register | special | variable ["+" constant] | function | constant */
static void parse_scalar(Parser *p) {
    bool negated = parser_at(p, '!') && parser_peek(p).kind == TOKEN_NAME && parser_accept(p, '!');
    if (p->token.kind != TOKEN_NAME || token_equals(&p->token, "WARP_SZ")) {
        add_operand(p, parse_constant(p));
        return;
    }
    Token name = parser_advance(p);
    Symbol symbol;
    if (!symbols_resolve(&p->symbols, p->scope, name.text, name.length, &symbol)) {
        PtxOperand operand = {0};
        if (!token_equals(&name, "_") && !parse_special(p, name, &operand))
            parser_fail(p, WW_ERROR_INPUT, "'%.*s' is not declared", (int)name.length, name.text);
        add_operand(p, operand);
    } else if (symbol.kind == SYMBOL_REGISTER) {
        parse_register(p, symbol, negated);
    } else if (symbol.kind == SYMBOL_VARIABLE) {
        parse_variable_use(p, symbol.index);
    } else if (symbol.kind == SYMBOL_FUNCTION) {
        add_operand(p, (PtxOperand){.kind = PTX_OPERAND_FUNCTION, .index = symbol.index});
    } else {
        parser_fail(p, WW_ERROR_INPUT, "'%.*s' is a label, not a value", (int)name.length,
                    name.text);
    }
}

static void parse_scalars(Parser *p, char closing) {
    for (bool more = !parser_at(p, closing); more; more = parser_accept(p, ','))
        parse_scalar(p);
    parser_expect(p, closing);
}

static void parse_scalar_or_vector(Parser *p) {
    if (!parser_accept(p, '{')) {
        parse_scalar(p);
        return;
    }
    if (parser_at(p, '}'))
        parser_expected(p, "an operand");
    parse_scalars(p, '}');
}

/* operand: (scalar | vector) ["|" scalar] | "[" scalar ["+" constant] ("," (scalar | vector))* "]"
 */
static void parse_operand(Parser *p) {
    if (parser_accept(p, '[')) {
        size_t base = p->operands.count;
        parse_scalar(p);
        p->operands.items[base].is_address = true;
        if (p->operands.items[base].kind == PTX_OPERAND_REGISTER)
            p->operands.items[base].value = parse_offset(p);
        while (parser_accept(p, ','))
            parse_scalar_or_vector(p);
        parser_expect(p, ']');
        return;
    }
    parse_scalar_or_vector(p);
    if (parser_accept(p, '|')) {
        parse_scalar(p);
        p->operands.items[p->operands.count - 1].type = PTX_PRED;
    }
}

static void parse_targets(Parser *p) {
    LabelUse use = {parser_expect_name(p), p->scope};
    Symbol list;
    if (!symbols_resolve(&p->symbols, p->scope, use.name.text, use.name.length, &list) ||
        list.kind != SYMBOL_TARGET_LIST) {
        list = (Symbol){.index = (uint32_t)p->label_uses.count, .count = 1};
        parser_push(p, &p->label_uses, use);
    }
    for (uint32_t i = 0; i < list.count; i++)
        add_operand(p, (PtxOperand){.kind = PTX_OPERAND_LABEL, .index = list.index + i});
}

static void set_positions(Parser *p, size_t first, size_t position) {
    for (size_t i = first; i < p->operands.count; i++)
        p->operands.items[i].position = (uint8_t)MIN(position, (size_t)UINT8_MAX);
}

static void parse_operands(Parser *p, const PtxForm *form) {
    size_t label_position = form->id == PTX_FORM_bra       ? 0
                            : form->id == PTX_FORM_brx_idx ? 1
                                                           : SIZE_MAX;
    size_t position = 0;
    for (bool more = !parser_at(p, ';'); more; more = parser_accept(p, ',')) {
        size_t first = p->operands.count;
        if (position == label_position)
            parse_targets(p);
        else
            parse_operand(p);
        set_positions(p, first, position++);
    }
}

/* clang puts line information and its labels in the middle of a call. */
static void skip_debug_marks(Parser *p) {
    for (;;) {
        Token after = parser_peek(p);
        if (parser_accept_word(p, "loc")) {
            parse_location(p);
        } else if (p->token.kind == TOKEN_NAME && token_equals(&after, ":")) {
            parser_advance(p);
            parser_advance(p);
        } else {
            return;
        }
    }
}

/* call: ["(" results ")" ","] callee ["," "(" arguments ")"] ["," prototype] */
static void parse_call_operands(Parser *p) {
    skip_debug_marks(p);
    if (parser_accept(p, '(')) {
        parse_scalars(p, ')');
        parser_expect(p, ',');
    }
    size_t callee = p->operands.count;
    skip_debug_marks(p);
    parse_scalar(p);
    while (parser_accept(p, ',')) {
        skip_debug_marks(p);
        if (parser_accept(p, '('))
            parse_scalars(p, ')');
        else
            parser_expect_name(p);
        skip_debug_marks(p);
    }
    set_positions(p, callee, 1);
}

static PtxOperand parse_guard(Parser *p) {
    if (!parser_accept(p, '@'))
        return (PtxOperand){0};
    p->operands.count = 0;
    parse_scalar(p);
    PtxOperand guard = p->operands.items[0];
    if (guard.kind != PTX_OPERAND_REGISTER || p->registers.items[guard.index] != PTX_PRED)
        parser_fail(p, WW_ERROR_INPUT, "a guard must be a predicate register");
    guard.type = PTX_PRED;
    return guard;
}

static void parse_words(Parser *p, PtxInstruction *instruction) {
    if (p->token.kind != TOKEN_NAME)
        parser_expected(p, "an instruction");
    Token words[MAX_WORDS];
    char spelling[MAX_SPELLING];
    size_t count = 0, length = 0;
    do {
        if (count == MAX_WORDS || length + p->token.length + 1 >= MAX_SPELLING)
            parser_fail(p, WW_ERROR_LIMIT, "an instruction's name is too long");
        words[count++] = p->token;
        memcpy(spelling + length, p->token.text, p->token.length);
        length += parser_advance(p).length;
        spelling[length++] = '.';
    } while (p->token.kind == TOKEN_WORD && !token_equals(&p->token, "loc"));
    instruction->spelling = parser_keep_text(p, spelling, length - 1);
    decode_words(words, count, instruction);
}

static void name_unsupported_operand(Parser *p, PtxInstruction *instruction) {
    char text[2 * MAX_SPELLING];
    Token name = p->unsupported_operand;
    snprintf(text, sizeof text, "%s with %s%.*s", instruction->spelling,
             name.kind == TOKEN_WORD ? "." : "", (int)name.length, name.text);
    instruction->spelling = parser_keep_text(p, text, strlen(text));
    instruction->form = NULL;
}

void parse_instruction(Parser *p) {
    PtxInstruction instruction = {
        .location = p->location, .caller = p->caller, .ptx_line = p->token.line};
    instruction.guard = parse_guard(p);
    parse_words(p, &instruction);
    p->operands.count = 0;
    p->unsupported_operand.kind = TOKEN_END;
    if (instruction.form == &ptx_forms[PTX_FORM_call])
        parse_call_operands(p);
    else if (instruction.form)
        parse_operands(p, instruction.form);
    if (p->unsupported_operand.kind != TOKEN_END)
        name_unsupported_operand(p, &instruction);

    if (instruction.form) {
        if (!parser_at(p, ';'))
            parser_expected(p, "';'");
        check_operands(p, &instruction);
    } else {
        instruction.form = &ptx_forms[PTX_FORM_unsupported];
    }
    parser_skip_statement(p);
    parser_push(p, &p->instructions, instruction);
}
