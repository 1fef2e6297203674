/* The native_ and half_ functions, on the special function unit. */
#include "builtin.h"

#define APPROXIMATE(opcode, a) INSTRUCTION1(float, "f", opcode ".approx.f32", a)
#define LOG2_10 3.321928095f
#define LOG10_2 0.301029996f

static float divide(float x, float y) { return INSTRUCTION2(float, "f", "div.approx.f32", x, y); }

#define BOTH(name, value)                                                                          \
    UNARY(float, native_##name, float, value)                                                      \
    UNARY(float, half_##name, float, native_##name(x))
BOTH(exp2, APPROXIMATE("ex2", x))
BOTH(exp, native_exp2(x *M_LOG2E_F))
BOTH(exp10, native_exp2(x *LOG2_10))
BOTH(log2, APPROXIMATE("lg2", x))
BOTH(log, native_log2(x) * M_LN2_F)
BOTH(log10, native_log2(x) * LOG10_2)
BOTH(sin, APPROXIMATE("sin", x))
BOTH(cos, APPROXIMATE("cos", x))
BOTH(tan, divide(native_sin(x), native_cos(x)))
BOTH(recip, APPROXIMATE("rcp", x))
BOTH(sqrt, APPROXIMATE("sqrt", x))
BOTH(rsqrt, APPROXIMATE("rsqrt", x))

BINARY(float, native_divide, float, float, divide(x, y))
BINARY(float, native_powr, float, float, native_exp2(y *native_log2(x)))
/* div.approx gives zero for huge divisors, which half_divide may not. */
BINARY(float, half_divide, float, float, x / y)
BINARY(float, half_powr, float, float, native_powr(x, y))
