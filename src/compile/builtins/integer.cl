/* Integer functions that libclc lacks, or that PTX has an instruction for. */
#include "builtin.h"

BINARY(int, mul24, int, int, INSTRUCTION2(int, "r", "mul24.lo.s32", x, y))
BINARY(uint, mul24, uint, uint, INSTRUCTION2(uint, "r", "mul24.lo.u32", x, y))

#define MULTIPLY_ADD_24(T, type)                                                                   \
    static BUILTIN T multiply_add_24(T x, T y, T z) {                                              \
        T sum;                                                                                     \
        __asm__("mad24.lo." type " %0, %1, %2, %3;" : "=r"(sum) : "r"(x), "r"(y), "r"(z));         \
        return sum;                                                                                \
    }                                                                                              \
    TERNARY(T, mad24, multiply_add_24(x, y, z))
MULTIPLY_ADD_24(int, "s32")
MULTIPLY_ADD_24(uint, "u32")

BINARY(int, mul_hi, int, int, __nvvm_mulhi_i(x, y))
BINARY(uint, mul_hi, uint, uint, __nvvm_mulhi_ui(x, y))
BINARY(long, mul_hi, long, long, INSTRUCTION2(long, "l", "mul.hi.s64", x, y))
BINARY(ulong, mul_hi, ulong, ulong, INSTRUCTION2(ulong, "l", "mul.hi.u64", x, y))

/* The sums are unsigned, so that they wrap. */
#define NARROW(T, bits) TERNARY(T, mad_hi, ((uint)x * (uint)y >> bits) + z)
NARROW(char, 8)
NARROW(uchar, 8)
NARROW(short, 16)
NARROW(ushort, 16)
TERNARY(int, mad_hi, (uint)mul_hi(x, y) + z)
TERNARY(uint, mad_hi, mul_hi(x, y) + z)
TERNARY(long, mad_hi, (ulong)mul_hi(x, y) + z)
TERNARY(ulong, mad_hi, mul_hi(x, y) + z)
