/* Constant expressions: integers with C's operators, and floating-point literals with a sign.
   Within an expression an integer is .s64 or .u64, which decides how it divides, shifts and
   compares. */
#include "ptx/parser.h"

#include "base/util.h"

enum { WARP_SIZE = 32 };

static PtxOperand parse_choice(Parser *p, unsigned depth);

static PtxOperand constant(PtxType type, uint64_t bits) {
    return (PtxOperand){.kind = PTX_OPERAND_IMMEDIATE, .type = type, .value = (int64_t)bits};
}

static bool is_integer(PtxOperand operand) {
    return operand.type == PTX_S64 || operand.type == PTX_U64;
}

static uint64_t integer_of(Parser *p, PtxOperand operand) {
    if (!is_integer(operand))
        parser_fail(p, WW_ERROR_UNSUPPORTED,
                    "arithmetic on floating-point constants is not supported");
    return (uint64_t)operand.value;
}

/* literal: integer ["U"] | float | "WARP_SZ" */
static PtxOperand parse_literal(Parser *p) {
    const Token *token = &p->token;
    if (token->kind == TOKEN_NAME && token_equals(token, "WARP_SZ")) {
        parser_advance(p);
        return constant(PTX_S64, WARP_SIZE);
    }
    switch (token->kind) {
    case TOKEN_INTEGER: {
        bool is_unsigned = token->bits > INT64_MAX || token->text[token->length - 1] == 'U';
        return constant(is_unsigned ? PTX_U64 : PTX_S64, parser_advance(p).bits);
    }
    case TOKEN_F32: return constant(PTX_F32, parser_advance(p).bits);
    case TOKEN_F64: return constant(PTX_F64, parser_advance(p).bits);
    default: parser_expected(p, "an operand");
    }
}

/* unary: ("-" | "+" | "~" | "!" | "(.s64)" | "(.u64)") unary | "(" choice ")" | literal */
static PtxOperand parse_unary(Parser *p, unsigned depth) {
    if (depth > PTX_MAX_NESTING)
        parser_fail(p, WW_ERROR_LIMIT, "an expression nests deeper than %d", PTX_MAX_NESTING);
    if (parser_accept(p, '-')) {
        PtxOperand operand = parse_unary(p, depth + 1);
        uint64_t bits = (uint64_t)operand.value;
        uint64_t sign = UINT64_C(1) << (ptx_type_bits(operand.type) - 1);
        return constant(operand.type, is_integer(operand) ? -bits : bits ^ sign);
    }
    if (parser_accept(p, '+'))
        return parse_unary(p, depth + 1);
    if (parser_accept(p, '~'))
        return constant(PTX_U64, ~integer_of(p, parse_unary(p, depth + 1)));
    if (parser_accept(p, '!'))
        return constant(PTX_S64, !integer_of(p, parse_unary(p, depth + 1)));
    if (!parser_accept(p, '('))
        return parse_literal(p);
    bool to_signed = parser_accept_word(p, "s64");
    if (to_signed || parser_accept_word(p, "u64")) {
        parser_expect(p, ')');
        return constant(to_signed ? PTX_S64 : PTX_U64, integer_of(p, parse_unary(p, depth + 1)));
    }
    PtxOperand operand = parse_choice(p, depth + 1);
    parser_expect(p, ')');
    return operand;
}

/* 0 if the token is no binary operator. */
static int precedence(const Token *token) {
    static const char *const levels[][4] = {{"||"},
                                            {"&&"},
                                            {"|"},
                                            {"^"},
                                            {"&"},
                                            {"==", "!="},
                                            {"<", "<=", ">", ">="},
                                            {"<<", ">>"},
                                            {"+", "-"},
                                            {"*", "/", "%"}};
    /* Most constants end an operand. */
    if (token->kind != TOKEN_SYMBOL || strchr(",;]}", token->text[0]))
        return 0;
    for (size_t level = 0; level < COUNT_OF(levels); level++)
        for (size_t i = 0; i < COUNT_OF(*levels) && levels[level][i]; i++)
            if (token_equals(token, levels[level][i]))
                return (int)level + 1;
    return 0;
}

static PtxOperand divide(Parser *p, bool wants_rest, PtxType type, uint64_t a, uint64_t b) {
    if (b == 0)
        parser_fail(p, WW_ERROR_INPUT, "division by zero in a constant");
    if (wants_rest || type == PTX_U64)
        return constant(PTX_U64, wants_rest ? a % b : a / b);
    return constant(PTX_S64, b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b));
}

static PtxOperand apply(Parser *p, const Token *symbol, PtxOperand left, PtxOperand right) {
    uint64_t a = integer_of(p, left), b = integer_of(p, right);
    PtxType type = left.type == right.type ? left.type : PTX_U64;
    bool is_less = type == PTX_S64 ? left.value < right.value : a < b;
#define PAIR(first, second) ((first) << 8 | (second))
    switch (symbol->length == 2 ? PAIR(symbol->text[0], symbol->text[1]) : symbol->text[0]) {
    case PAIR('|', '|'): return constant(PTX_S64, a || b);
    case PAIR('&', '&'): return constant(PTX_S64, a && b);
    case PAIR('=', '='): return constant(PTX_S64, a == b);
    case PAIR('!', '='): return constant(PTX_S64, a != b);
    case '<': return constant(PTX_S64, is_less);
    case '>': return constant(PTX_S64, !is_less && a != b);
    case PAIR('<', '='): return constant(PTX_S64, is_less || a == b);
    case PAIR('>', '='): return constant(PTX_S64, !is_less);
    case PAIR('<', '<'): return constant(left.type, a << (b & 63));
    case PAIR('>', '>'):
        return constant(left.type,
                        left.type == PTX_S64 ? (uint64_t)(left.value >> (b & 63)) : a >> (b & 63));
    case '|': return constant(type, a | b);
    case '^': return constant(type, a ^ b);
    case '&': return constant(type, a & b);
    case '+': return constant(type, a + b);
    case '-': return constant(type, a - b);
    case '*': return constant(type, a * b);
    default: return divide(p, symbol->text[0] == '%', type, a, b);
    }
#undef PAIR
}

static PtxOperand parse_binary(Parser *p, int min_precedence, unsigned depth) {
    PtxOperand left = parse_unary(p, depth);
    for (int level; (level = precedence(&p->token)) >= min_precedence;) {
        Token symbol = parser_advance(p);
        left = apply(p, &symbol, left, parse_binary(p, level + 1, depth + 1));
    }
    return left;
}

/* choice: binary ["?" choice ":" choice] */
static PtxOperand parse_choice(Parser *p, unsigned depth) {
    PtxOperand condition = parse_binary(p, 1, depth);
    if (!parser_accept(p, '?'))
        return condition;
    PtxOperand if_true = parse_choice(p, depth + 1);
    parser_expect(p, ':');
    PtxOperand if_false = parse_choice(p, depth + 1);
    return integer_of(p, condition) ? if_true : if_false;
}

PtxOperand parse_constant(Parser *p) {
    PtxOperand result = parse_choice(p, 0);
    return is_integer(result) ? constant(PTX_S64, (uint64_t)result.value) : result;
}

typedef union {
    float f32;
    double f64;
    uint32_t b32;
    int64_t b64;
} Bits;

void convert_constant(Parser *p, PtxOperand *operand, PtxType type) {
    PtxType written = operand->type;
    bool is_float = type == PTX_F32 || type == PTX_F64;
    if (is_float && written != type) {
        double value = written == PTX_S64   ? (double)operand->value
                       : written == PTX_F32 ? (Bits){.b32 = (uint32_t)operand->value}.f32
                                            : (Bits){.b64 = operand->value}.f64;
        operand->value =
            type == PTX_F32 ? (Bits){.f32 = (float)value}.b32 : (Bits){.f64 = value}.b64;
    } else if (type == PTX_PRED) {
        operand->value = operand->value != 0;
    } else if (written != PTX_S64 && ptx_type_bits(written) != ptx_type_bits(type)) {
        parser_fail(p, WW_ERROR_INPUT, "a floating-point constant cannot be a .%s operand",
                    ptx_type_name(type));
    }
    operand->type = type;
}
