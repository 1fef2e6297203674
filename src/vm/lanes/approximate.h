/* The .approx forms. The hardware's tables are not public, so these are more exact than it is. */
#ifndef WW_VM_LANES_APPROXIMATE_H
#define WW_VM_LANES_APPROXIMATE_H

#include "vm/lanes/float.h"

LANE_INLINE float lane_ex2(float x) { return exp2f(x); }
LANE_INLINE float lane_lg2(float x) { return log2f(x); }
LANE_INLINE float lane_sin(float x) { return sinf(x); }
LANE_INLINE float lane_cos(float x) { return cosf(x); }
LANE_INLINE float lane_tanh(float x) { return tanhf(x); }

static inline double lane_sinpi(double x) { return (double)sinl(remainder(x, 2) * M_PIl); }
static inline double lane_cospi(double x) { return lane_sinpi(0.5 - fabs(remainder(x, 2))); }

/* div.approx multiplies by a reciprocal, which is flushed for a divisor above 2^126. */
LANE_INLINE float lane_div_approx(float a, float b) {
    return a / (fabsf(b) > 0x1p126f ? copysignf(INFINITY, b) : b);
}

/* rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write only a double's upper word. */
LANE_INLINE double lane_upper_word(double x) {
    uint32_t word = (uint32_t)(lane_from_F64(x) >> 32);
    word = word & 0x7ff00000 ? word : word & LANE_SIGN_F32;
    word = (word & ~LANE_SIGN_F32) > 0x7ff00000 ? LANE_NAN_F32 : word;
    return lane_to_F64((uint64_t)word << 32);
}

#endif
