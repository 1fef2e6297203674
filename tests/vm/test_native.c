/* Random runs of every form that has a recipe, against the portable handlers: with more values than
   registers, uniform and varying sources, and results blended under divergence. */
#include "base/random.h"
#include "vm/machine.h"
#include "vm/native/recipes.h"

#include <stdio.h>

enum { PROGRAMS = 150, STEPS = 120, POOL = 12, THREADS = 32, ROW_BYTES = 8 * THREADS };

static char pool_of(PtxType type) {
    unsigned bits = ptx_type_bits(type);
    return bits == 1 ? 'p' : bits == 64 ? 'd' : bits == 32 ? 'r' : 'h';
}

static void print_step(FILE *text, uint64_t *seed, unsigned pool) {
    const PtxForm *form;
    do
        form = &ptx_forms[random_below(seed, PTX_FORM_COUNT)];
    while (!recipe_of(form->id));
    for (const char *c = form->name; *c; c++)
        fputc(*c == '_' ? '.' : *c, text);
    unsigned result = (unsigned)random_below(seed, pool);
    fprintf(text, " %%%c%u", pool_of(form->result), result);
    for (unsigned s = 0; s < form->source_count; s++)
        fprintf(text, ", %%%c%u", pool_of(form->sources[s]), (unsigned)random_below(seed, pool));
    fputs(";\n", text);
    /* Which of two double NaNs survives depends on an operand order that compilers may swap. */
    if (form->result == PTX_F64)
        fprintf(text, "setp.nan.f64 %%p30, %%d%u, %%d%u; selp.b64 %%d%u, 7, %%d%u, %%p30;\n",
                result, result, result, result);
}

static char *random_program(uint64_t seed) {
    char *bytes;
    size_t size;
    FILE *text = open_memstream(&bytes, &size);
    fputs(KERNEL_HEAD
          ".reg .b16 %h<40>; mad.wide.u32 %d30, %t, 8, %in; mad.wide.u32 %d31, %t, 8, %out;",
          text);
    for (unsigned i = 0; i < POOL; i++)
        fprintf(text,
                "ld.global.b64 %%d%u, [%s+%u]; mov.b64 {_, %%r%u}, %%d%u; cvt.u16.u32 %%h%u, "
                "%%r%u; setp.lt.s32 %%p%u, %%r%u, 0;\n",
                i, random_below(&seed, 2) ? "%in" : "%d30", i * ROW_BYTES, i, i, i, i, i, i);
    fputs("and.b32 %r30, %t, 5; setp.eq.u32 %p31, %r30, 1;", text);
    /* A small pool makes long runs, as a run reads only so many slots. */
    unsigned pool = 2 + (unsigned)random_below(&seed, POOL - 1);
    for (unsigned i = 0; i < STEPS; i++) {
        fputs(i == STEPS / 3 ? "@%p31 bra JOIN;" : i == 2 * STEPS / 3 ? "JOIN:" : "", text);
        print_step(text, &seed, pool);
    }
    for (unsigned i = 0; i < POOL; i++)
        fprintf(text,
                "st.global.b64 [%%d31+%u], %%d%u; st.global.b32 [%%d31+%u], %%r%u; st.global.b16 "
                "[%%d31+%u], %%h%u;"
                "@%%p%u st.global.b16 [%%d31+%u], 1;\n",
                2 * i * ROW_BYTES, i, (2 * i + 1) * ROW_BYTES, i, (2 * i + 1) * ROW_BYTES + 4, i, i,
                (2 * i + 1) * ROW_BYTES + 6);
    fputs("}", text);
    fclose(text);
    return bytes;
}

static const uint32_t *results_of(const char *text, uint64_t seed) {
    static const uint32_t edges[] = {0,          1,          31,         32,        0x3f800000,
                                     0x7f800000, 0x7fc00001, 0x80000000, UINT32_MAX};
    Machine *m = machine_start(1, THREADS);
    for (unsigned i = 0; i < POOL * ROW_BYTES / 4; i++)
        m->in[i] = random_below(&seed, 2)
                       ? (uint32_t)random_next(&seed)
                       : edges[random_below(&seed, sizeof edges / sizeof *edges)];
    machine_expect_success(m, text);
    return m->out;
}

TEST_CASE(native_code_gives_the_handlers_bits) {
    char unit[16];
    const char *chosen = getenv("WARPWISE_SIMD");
    require(chosen);
    snprintf(unit, sizeof unit, "%s", chosen);
    if (strcmp(unit, "portable") == 0)
        skip();
    for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
        char *text = random_program(seed);
        uint32_t expected[2 * POOL * ROW_BYTES / 4];
        setenv("WARPWISE_SIMD", "portable", true);
        memcpy(expected, results_of(text, seed), sizeof expected);
        setenv("WARPWISE_SIMD", unit, true);
        if (memcmp(results_of(text, seed), expected, sizeof expected) != 0)
            fail_msg("seed %d:\n%s", (int)seed, text);
        free(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(native_code_gives_the_handlers_bits)};
    return RUN_ON_EACH_UNIT(tests);
}
