/* Constant expressions: integers with C's operators, and floating-point literals with a sign. */
#include "ptx/parser.h"

enum { WARP_SIZE = 32 };

static PtxOperand parse_binary(Parser *p, int min_precedence, unsigned depth);

static PtxOperand constant(PtxType type, uint64_t bits) {
    return (PtxOperand){.kind = PTX_OPERAND_IMMEDIATE, .type = type, .value = (int64_t)bits};
}

static uint64_t integer_of(Parser *p, PtxOperand operand) {
    if (operand.type != PTX_S64)
        parser_fail(p, WW_ERROR_UNSUPPORTED,
                    "arithmetic on floating-point constants is not supported");
    return (uint64_t)operand.value;
}

/* unary: ("-" | "+" | "~" | "!") unary | "(" binary ")" | literal | "WARP_SZ" */
static PtxOperand parse_unary(Parser *p, unsigned depth) {
    if (depth > PTX_MAX_NESTING)
        parser_fail(p, WW_ERROR_LIMIT, "an expression nests deeper than %d", PTX_MAX_NESTING);
    if (parser_accept(p, '-')) {
        PtxOperand operand = parse_unary(p, depth + 1);
        uint64_t bits = (uint64_t)operand.value;
        uint64_t sign = UINT64_C(1) << (ptx_type_bits(operand.type) - 1);
        return constant(operand.type, operand.type == PTX_S64 ? -bits : bits ^ sign);
    }
    if (parser_accept(p, '+'))
        return parse_unary(p, depth + 1);
    if (parser_accept(p, '~'))
        return constant(PTX_S64, ~integer_of(p, parse_unary(p, depth + 1)));
    if (parser_accept(p, '!'))
        return constant(PTX_S64, !integer_of(p, parse_unary(p, depth + 1)));
    if (parser_accept(p, '(')) {
        PtxOperand operand = parse_binary(p, 1, depth + 1);
        parser_expect(p, ')');
        return operand;
    }
    if (p->token.kind == TOKEN_NAME && token_equals(&p->token, "WARP_SZ")) {
        parser_advance(p);
        return constant(PTX_S64, WARP_SIZE);
    }
    switch (p->token.kind) {
    case TOKEN_INTEGER: return constant(PTX_S64, parser_advance(p).bits);
    case TOKEN_F32: return constant(PTX_F32, parser_advance(p).bits);
    case TOKEN_F64: return constant(PTX_F64, parser_advance(p).bits);
    default: parser_expected(p, "an operand");
    }
}

static int precedence(const Token *token) {
    if (token->kind != TOKEN_SYMBOL)
        return 0;
    switch (token->text[0]) {
    case '|': return 1;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return token->length == 2 ? 4 : 0;
    case '+':
    case '-': return 5;
    case '*':
    case '/':
    case '%': return 6;
    default: return 0;
    }
}

static uint64_t apply(Parser *p, char symbol, uint64_t a, uint64_t b) {
    switch (symbol) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return (uint64_t)((int64_t)a >> (b & 63));
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    }
    if (b == 0)
        parser_fail(p, WW_ERROR_INPUT, "division by zero in a constant");
    if (symbol == '%')
        return a % b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static PtxOperand parse_binary(Parser *p, int min_precedence, unsigned depth) {
    PtxOperand left = parse_unary(p, depth);
    for (int level; (level = precedence(&p->token)) >= min_precedence;) {
        char symbol = parser_advance(p).text[0];
        uint64_t right = integer_of(p, parse_binary(p, level + 1, depth + 1));
        left = constant(PTX_S64, apply(p, symbol, integer_of(p, left), right));
    }
    return left;
}

PtxOperand parse_constant(Parser *p) { return parse_binary(p, 1, 0); }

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
