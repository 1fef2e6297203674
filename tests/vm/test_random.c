/* Random programs of nested branches and loops, against a reference that runs one thread at a time.
   They exercise what lowering and scheduling can get wrong: slots shared under divergence, uniform
   values, hoisting, copies and folded addresses. */
#include "base/random.h"
#include "vm/machine.h"

#include <stdio.h>

enum {
    PROGRAMS = 400,
    MAX_NODES = 200,
    VARIABLES = 6,
    MAX_DEPTH = 4,
    TABLE = 256,
    THREADS = 44,
    GROUPS = 3
};

/* Operands are variables, then these, then the single-assignment values now in scope. */
enum {
    THREAD = VARIABLES,
    GROUP,
    ARGUMENT,
    CONSTANT,
    FIRST_VALUE,
    MAX_OPERANDS = FIRST_VALUE + MAX_NODES
};

typedef enum {
    ADD,
    MULTIPLY,
    XOR,
    COPY,
    WIDE,
    LOAD,
    GUARDED,
    CALL,
    STORE,
    IF,
    LOOP,
    BREAK,
    EXIT,
    KIND_COUNT
} Kind;

typedef struct Node {
    Kind kind;
    unsigned id, result, a, b;
    const struct Node *next, *body, *otherwise;
} Node;

typedef struct {
    uint64_t seed;
    Node nodes[MAX_NODES];
    unsigned count, scope[MAX_OPERANDS], scope_size;
} Generator;

static const Node *generate(Generator *g, unsigned depth, bool in_loop) {
    const Node *first = NULL, **link = &first;
    unsigned outer_scope = g->scope_size;
    for (uint64_t length = 1 + random_below(&g->seed, depth ? 5 : 14);
         length-- && g->count < MAX_NODES;) {
        Node *node = &g->nodes[g->count];
        *node = (Node){.kind = (Kind)random_below(&g->seed, KIND_COUNT), .id = g->count++};
        if ((node->kind == BREAK && !in_loop) || (depth == MAX_DEPTH && node->kind >= IF) ||
            (node->kind == EXIT && random_below(&g->seed, 4)))
            node->kind = COPY;
        node->a = g->scope[random_below(&g->seed, g->scope_size)];
        node->b = g->scope[random_below(&g->seed, g->scope_size)];
        node->result = (unsigned)random_below(&g->seed, VARIABLES);
        if (node->kind < GUARDED && random_below(&g->seed, 2))
            node->result = g->scope[g->scope_size++] = FIRST_VALUE + node->id;
        if (node->kind == IF || node->kind == LOOP)
            node->body = generate(g, depth + 1, in_loop || node->kind == LOOP);
        if (node->kind == IF && random_below(&g->seed, 2))
            node->otherwise = generate(g, depth + 1, in_loop);
        *link = node;
        link = &node->next;
    }
    g->scope_size = outer_scope;
    return first;
}

/* In a template: D, A and B are the node's operands, # its number, and ^ the enclosing loop's. */
static void print(FILE *text, const Node *node, unsigned loop, const char *template) {
    for (const char *c = template; *c; c++) {
        if (*c == 'D' || *c == 'A' || *c == 'B')
            fprintf(text, "%%v%u", *c == 'D' ? node->result : *c == 'A' ? node->a : node->b);
        else if (*c == '#' || *c == '^')
            fprintf(text, "%u", *c == '#' ? node->id : loop);
        else
            fputc(*c, text);
    }
}

#define ODD "and.b32 %x#, A, 1; setp.ne.u32 %q#, %x#, 0;"
static void print_program(FILE *text, const Node *node, unsigned loop) {
    static const char *const templates[KIND_COUNT] = {
        [ADD] = "add.u32 D, A, B;",
        [MULTIPLY] = "mad.lo.u32 D, A, B, 3;",
        [XOR] = "shr.u32 %x#, A, 1; xor.b32 D, %x#, B;",
        [COPY] = "mov.u32 D, A;",
        [WIDE] = "mul.wide.u32 %w#, A, B; shr.u64 %y#, %w#, 7; cvt.u32.u64 D, %y#;",
        [LOAD] = "and.b32 %x#, A, 255; mul.wide.u32 %w#, %x#, 4; add.s64 %y#, %in, %w#; "
                 "ld.global.u32 D, [%y#];",
        [GUARDED] = ODD "@%q# sub.u32 D, D, B;",
        [CALL] = "call (D), mix, (A, B);",
        [STORE] =
            "ld.global.u32 %x#, [%mine]; mad.lo.u32 %x#, %x#, 31, A; st.global.u32 [%mine], %x#;",
        [IF] = ODD "@!%q# bra else#;",
        [LOOP] = "and.b32 %x#, A, 3; loop#: setp.eq.u32 %q#, %x#, 0; @%q# bra end#; sub.u32 %x#, "
                 "%x#, 1;",
        [BREAK] = ODD "@%q# bra end^;",
        [EXIT] = ODD "@%q# ret;",
    };
    for (; node; node = node->next) {
        print(text, node, loop, templates[node->kind]);
        print_program(text, node->body, node->kind == LOOP ? node->id : loop);
        print(text, node, loop,
              node->kind == IF     ? "bra end#; else#:"
              : node->kind == LOOP ? "bra loop#;"
                                   : "");
        print_program(text, node->otherwise, loop);
        print(text, node, loop, "end#:\n");
    }
}

typedef struct {
    uint32_t values[MAX_OPERANDS], digest;
    const uint32_t *table;
} Thread;

/* Returns BREAK or EXIT if that is how it ended. */
static Kind interpret(Thread *thread, const Node *node) {
    for (; node; node = node->next) {
        uint32_t a = thread->values[node->a], b = thread->values[node->b],
                 *d = &thread->values[node->result];
        Kind ended = ADD;
        switch (node->kind) {
        case ADD: *d = a + b; break;
        case MULTIPLY: *d = a * b + 3; break;
        case XOR: *d = a >> 1 ^ b; break;
        case COPY: *d = a; break;
        case WIDE: *d = (uint32_t)((uint64_t)a * b >> 7); break;
        case LOAD: *d = thread->table[a % TABLE]; break;
        case GUARDED: *d -= a % 2 ? b : 0; break;
        case CALL: *d = a < b ? b - a : a * 5; break;
        case STORE: thread->digest = thread->digest * 31 + a; break;
        case IF: ended = interpret(thread, a % 2 ? node->body : node->otherwise); break;
        case LOOP:
            for (uint32_t turns = a % 4; turns > 0 && ended == ADD; turns--)
                ended = interpret(thread, node->body);
            ended = ended == BREAK ? ADD : ended;
            break;
        default: ended = a % 2 ? node->kind : ADD; break;
        }
        if (ended != ADD)
            return ended;
    }
    return ADD;
}

static char *program_text(const Node *program) {
    char *bytes;
    size_t size;
    FILE *text = open_memstream(&bytes, &size);
    fputs(".func (.reg .b32 %y) mix(.reg .b32 %a, .reg .b32 %b) { .reg .pred %p; setp.lt.u32 %p, "
          "%a, %b;"
          "@%p bra L; mul.lo.u32 %y, %a, 5; ret; L: sub.u32 %y, %b, %a; ret; }" KERNEL_HEAD
          ".reg .b32 %v<300>, %x<200>; .reg .b64 %w<200>, %y<200>; .reg .pred %q<200>;"
          "mov.u32 %v6, %t; mov.u32 %v7, %ctaid.x; mov.u32 %v8, %n; mov.u32 %v9, 6;",
          text);
    for (unsigned v = 0; v < VARIABLES; v++)
        fprintf(text, "mov.u32 %%v%u, %%v%u;", v, THREAD + v % 4);
    print_program(text, program, 0);
    for (unsigned v = 0; v < VARIABLES; v++)
        fprintf(text,
                "ld.global.u32 %%r1, [%%mine]; mad.lo.u32 %%r1, %%r1, 31, %%v%u; st.global.u32 "
                "[%%mine], %%r1;",
                v);
    fputs("}", text);
    fclose(text);
    return bytes;
}

static uint32_t expected_digest(const Node *program, const Machine *m, uint32_t i) {
    Thread thread = {.values = {[THREAD] = i % THREADS, i / THREADS, m->n, 6}, .table = m->in};
    for (unsigned v = 0; v < VARIABLES; v++)
        thread.values[v] = thread.values[THREAD + v % 4];
    if (interpret(&thread, program) != EXIT)
        for (unsigned v = 0; v < VARIABLES; v++)
            thread.digest = thread.digest * 31 + thread.values[v];
    return thread.digest;
}

TEST_CASE(warps_compute_what_single_threads_do) {
    static Generator g;
    for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
        g = (Generator){.seed = seed};
        for (; g.scope_size < FIRST_VALUE; g.scope_size++)
            g.scope[g.scope_size] = g.scope_size;
        const Node *program = generate(&g, 0, false);
        Machine *m = machine_start(GROUPS, THREADS);
        m->n = (uint32_t)random_next(&g.seed);
        for (unsigned i = 0; i < TABLE; i++)
            m->in[i] = (uint32_t)random_next(&g.seed);
        char *text = program_text(program);
        machine_expect_success(m, text);
        for (uint32_t i = 0; i < GROUPS * THREADS; i++)
            if (m->out[i] != expected_digest(program, m, i))
                fail_msg("seed %d, thread %u:\n%s", (int)seed, i, text);
        free(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(warps_compute_what_single_threads_do)};
    return RUN_ON_EACH_UNIT(tests);
}
