/* What the parts of the parser share. The first error jumps back to ptx_parse, which owns all the
   memory, so the parts have no failure paths of their own. */
#ifndef WW_PTX_PARSER_H
#define WW_PTX_PARSER_H

#include "ptx/lexer.h"
#include "ptx/module.h"
#include "ptx/symbols.h"

#include <setjmp.h>

enum {
    PTX_MAX_NESTING = 100, /* of scopes, expressions and array dimensions */
    PTX_MAX_REGISTERS = 1 << 22,
    PTX_MAX_OPERANDS = 4096,
    PTX_MAX_FILES = 1 << 16,
    PTX_MAX_PARAMETER_BYTES = 32764,
};
#define PTX_MAX_VARIABLE_BYTES (UINT64_C(1) << 40)
#define PTX_MAX_INITIAL_BYTES (UINT64_C(1) << 30)

typedef struct {
    Token name;
    uint32_t scope;
} LabelUse;

typedef struct {
    Lexer lexer;
    Token token; /* the next one to use */
    const char *name;
    ww_error *error;
    ww_status status;
    jmp_buf failure;

    PtxModule *module;
    SymbolTable symbols;
    uint32_t scope, text_scope, first_file;
    VECTOR(PtxFunction) functions;
    VECTOR(PtxVariable) variables;
    VECTOR(const char *) files;

    /* The function being read. */
    uint32_t function, carry_register;
    PtxLocation location, caller;
    VECTOR(PtxType) registers;
    VECTOR(PtxInstruction) instructions;
    VECTOR(LabelUse) label_uses; /* until the function ends, a label operand indexes these */

    /* The statement being read. */
    VECTOR(PtxOperand) operands;
    VECTOR(uint8_t) initial;
    VECTOR(PtxRelocation) relocations;
    Token unsupported_operand; /* TOKEN_END: none */
} Parser;

/* parser.c: tokens and failure. */
__attribute__((noreturn, format(printf, 3, 4))) void parser_fail(Parser *p, ww_status status,
                                                                 const char *format, ...);
_Noreturn void parser_expected(Parser *p, const char *what);
_Noreturn void parser_out_of_memory(Parser *p);
Token parser_advance(Parser *p);
Token parser_peek(const Parser *p);
bool parser_at(const Parser *p, char symbol);
bool parser_accept(Parser *p, char symbol);
bool parser_accept_word(Parser *p, const char *word);
void parser_expect(Parser *p, char symbol);
Token parser_expect_name(Parser *p);
uint64_t parser_expect_count(Parser *p, uint64_t limit, const char *what);
void parser_skip_statement(Parser *p);
void parser_open_scope(Parser *p);
void parser_close_scope(Parser *p);
void parser_define(Parser *p, uint32_t scope, Token name, SymbolKind kind, uint32_t index,
                   uint32_t count);
/* Copies into the module's arena. */
void *parser_keep(Parser *p, const void *items, size_t count, size_t size);
const char *parser_keep_text(Parser *p, const char *text, size_t length);

#define parser_push(p, vector, ...)                                                                \
    (vector_push(vector, __VA_ARGS__) ? (void)0 : parser_out_of_memory(p))

/* parse_constant.c. The operand's type says how it was written: s64, f32 or f64. */
PtxOperand parse_constant(Parser *p);
/* Turns a constant into the bits of `type`. */
void convert_constant(Parser *p, PtxOperand *operand, PtxType type);

/* parse_declaration.c */
typedef struct {
    bool is_linked; /* .visible, .extern, .weak or .common */
    bool is_extern;
} Linkage;
bool at_declaration(const Parser *p);
void parse_declaration(Parser *p, Linkage linkage);
/* One of a function's parameters or return values. */
PtxOperand parse_parameter(Parser *p);
uint32_t add_registers(Parser *p, PtxType type, uint32_t count);

/* parse_function.c */
void parse_function(Parser *p, Linkage linkage);
/* .loc, which may also stand inside a call statement. */
void parse_location(Parser *p);

/* parse_instruction.c */
void parse_instruction(Parser *p);

/* decode.c: from an instruction's words to its form, which is NULL if it has no row. */
void decode_words(const Token *words, size_t count, PtxInstruction *instruction);
bool decode_type(const Token *word, PtxType *type);
bool decode_space(const Token *word, PtxSpace *space);

/* check.c: types p->operands by the form, and gives them to the instruction. */
void check_operands(Parser *p, PtxInstruction *instruction);

#endif
