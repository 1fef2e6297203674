#include "vm/tensor_core.h"

#include "vm/lanes/half.h"

#include <string.h>

#ifdef __x86_64__
#define FOR_EACH_UNIT __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define FOR_EACH_UNIT
#endif

enum {
    MAX_ELEMENTS = FRAGMENT_MAX_PER_LANE * VM_LANES,
    MAX_FLOAT_ELEMENTS = 4 * FRAGMENT_MAX_REGISTERS * VM_LANES,
    MAX_SUMS = 2 * FRAGMENT_MAX_REGISTERS * VM_LANES,
    STRIP = 8, /* columns that are computed together */
};

/* Row-major. A double holds an element of any type exactly. */
typedef struct {
    unsigned m, n, k;
    const double *a, *b;
    double *sums;
} Matrices;

LANE_INLINE void decode(PtxType type, const uint64_t *bits, double *values) {
#define EACH(value)                                                                                \
    for (unsigned i = 0; i < VM_LANES; i++) {                                                      \
        uint32_t x = (uint32_t)bits[i];                                                            \
        values[i] = value;                                                                         \
    }                                                                                              \
    break
    switch (type) {
    case PTX_F64: memcpy(values, bits, VM_LANES * sizeof *values); break;
    case PTX_F32: EACH(lane_to_F32(x));
    case PTX_TF32: EACH(lane_to_F32(x & ~0x1fffu));
    case PTX_F16: EACH(lane_widen_F16(x));
    case PTX_BF16: EACH(lane_widen_BF16(x));
    case PTX_E4M3: EACH(lane_widen_E4M3(x));
    case PTX_E5M2: EACH(lane_widen_E5M2(x));
    case PTX_S8: EACH(lane_field(x, 0, 8, true));
    case PTX_S4: EACH(lane_field(x, 0, 4, true));
    default: EACH((int32_t)x);
    }
#undef EACH
}

FOR_EACH_UNIT static void gather(const Fragment *fragment, const FragmentRegisters *registers,
                                 double *matrix) {
    const uint16_t *place = fragment->element_place;
    uint64_t mask = UINT64_MAX >> (64 - fragment->bits), bits[VM_LANES];
    double values[VM_LANES];
    memset(matrix, 0, fragment->registers * fragment->per_register * sizeof values);
    for (unsigned r = 0; r < fragment->registers; r++) {
        for (unsigned e = 0; e < fragment->per_register; e++, place++) {
            for (unsigned lane = 0; lane < VM_LANES; lane++)
                bits[lane] = registers->of[r][lane] >> e * fragment->bits & mask;
            decode(fragment->type, bits, values);
            for (unsigned lane = 0; lane < VM_LANES; lane++)
                matrix[*place + fragment->lane_place[lane]] = values[lane];
        }
    }
}

LANE_INLINE uint64_t encode(PtxType type, double value, bool saturates) {
    switch (type) {
    case PTX_F64: return lane_from_F64(value);
    case PTX_F32: return lane_from_F32(lane_canonical((float)value));
    case PTX_F16: return lane_result_F16((float)value, 0);
    default: return (uint32_t)lane_fit_S32((int64_t)value, saturates ? PTX_SAT : 0);
    }
}

FOR_EACH_UNIT static void scatter(const TensorProduct *product, const double *matrix,
                                  FragmentRegisters *registers) {
    const Fragment *fragment = &product->d;
    const uint16_t *place = fragment->element_place;
    memset(registers, 0, fragment->registers * sizeof registers->of[0]);
    for (unsigned r = 0; r < fragment->registers; r++)
        for (unsigned e = 0; e < fragment->per_register; e++, place++)
            for (unsigned lane = 0; lane < VM_LANES; lane++) {
                double value = matrix[*place + fragment->lane_place[lane]];
                registers->of[r][lane] |= encode(fragment->type, value, product->saturates)
                                          << e * fragment->bits;
            }
}

/* Doubles; and integers, whose sums are exact this way. */
FOR_EACH_UNIT static void multiply_in_order(const Matrices *x, bool is_xor) {
    for (unsigned i = 0; i < x->m; i++)
        for (unsigned p = 0; p < x->k; p++)
            for (unsigned j = 0; j < x->n; j++) {
                double a = x->a[i * x->k + p], b = x->b[p * x->n + j],
                       *sum = &x->sums[i * x->n + j];
                *sum = is_xor ? *sum + (a != b) : fma(a, b, *sum);
            }
}

/* The H100 has no unit for Volta's shape. It uses single precision, and adds C first for an f16
   result and last for an f32 one. */
static void multiply_in_single(const Matrices *x, bool adds_first) {
    for (unsigned i = 0; i < x->m; i++)
        for (unsigned j = 0; j < x->n; j++) {
            double *c = &x->sums[i * x->n + j];
            float sum = adds_first ? (float)*c : 0;
            for (unsigned p = 0; p < x->k; p++)
                sum += (float)(x->a[i * x->k + p] * x->b[p * x->n + j]);
            *c = adds_first ? sum : sum + (float)*c;
        }
}

/* The power of two that x's exponent field stands for, in a type whose normal values start at
   `least`; 0 for 0. */
LANE_INLINE double scale_of(double x, double least) {
    double power = lane_to_F64(lane_from_F64(x) & lane_from_F64(INFINITY));
    return x == 0 ? 0 : LANE_MAX(LANE_MIN(power, 0x1p128), least);
}

static double least_normal(PtxType type) {
    return type == PTX_BF16 || type == PTX_TF32 || type == PTX_F32 ? 0x1p-126 : 0x1p-14;
}

LANE_INLINE double round_to_half(double x) {
    return lane_widen_F16(lane_result_F16(lane_odd_float(x), 0));
}

LANE_INLINE double truncate_to_single(double x) {
    float nearest = (float)x;
    bool is_above = (fabs((double)nearest) > fabs(x)) & (fabs(x) < 0x1p128);
    return lane_to_F32(lane_from_F32(nearest) - is_above);
}

/* One pass of the hardware's adder, over the terms p with (p & mask) == chosen. Exact products and
   the sum so far are aligned to the largest exponent among them, cut off 25 bits below it, and
   added. An f32 total is truncated, and an f16 one rounded. */
FOR_EACH_UNIT static void add_aligned(const Matrices *x, PtxType factor, PtxType total,
                                      unsigned mask, unsigned chosen) {
    double a_scales[MAX_FLOAT_ELEMENTS], b_scales[MAX_FLOAT_ELEMENTS];
    double least_factor = least_normal(factor), least_total = least_normal(total);
    for (unsigned i = 0; i < x->m * x->k; i++)
        a_scales[i] = scale_of(x->a[i], least_factor);
    for (unsigned i = 0; i < x->k * x->n; i++)
        b_scales[i] = scale_of(x->b[i], least_factor);

#define TERMS                                                                                      \
    for (unsigned p = 0; p < x->k; p++)                                                            \
        if ((p & mask) == chosen)
#define COLUMNS                                                                                    \
    _Pragma("clang loop vectorize(assume_safety) unroll(disable)") for (size_t j = 0; j < STRIP;   \
                                                                        j++)
    for (size_t start = 0; start < (size_t)x->m * x->n; start += STRIP) {
        size_t row = start / x->n * x->k, column = start % x->n;
        double *sums = x->sums + start, largest[STRIP], to_units[STRIP], units[STRIP];
        COLUMNS largest[j] = LANE_MAX(scale_of(sums[j], least_total), 0x1p-133);
        TERMS COLUMNS largest[j] =
            LANE_MAX(a_scales[row + p] * b_scales[p * x->n + column + j], largest[j]);
        COLUMNS to_units[j] = 0x1p25 / largest[j], units[j] = trunc(sums[j] * to_units[j]);
        TERMS COLUMNS units[j] += trunc(x->a[row + p] * x->b[p * x->n + column + j] * to_units[j]);
        COLUMNS units[j] *= largest[j] * 0x1p-25;
        /* Adding 0 turns -0, which the hardware never gives, into 0. */
        if (total == PTX_F16)
            COLUMNS sums[j] = round_to_half(units[j]) + 0.0;
        else
            COLUMNS sums[j] = truncate_to_single(units[j]) + 0.0;
    }
#undef COLUMNS
#undef TERMS
}

/* 8-bit floats go through the f16 unit in two passes, from zero; C is added afterwards. */
static void multiply_bytes(const Matrices *x, PtxType total) {
    double sums[MAX_SUMS] = {0};
    Matrices from_zero = *x;
    from_zero.sums = sums;
    add_aligned(&from_zero, PTX_F16, total, 2, 0);
    add_aligned(&from_zero, PTX_F16, total, 2, 2);
    for (unsigned i = 0; i < x->m * x->n; i++)
        x->sums[i] = (float)x->sums[i] + (float)sums[i];
}

static void multiply_floats(const Matrices *x, const TensorProduct *product) {
    PtxType factor = product->a.type;
    PtxType total = product->c.type == product->d.type ? product->d.type : PTX_F32;
    if (product->a.bits == 8) {
        multiply_bytes(x, total);
    } else if (factor == PTX_TF32 && x->n == 16) { /* wmma takes two steps of m16n8k4 */
        add_aligned(x, factor, total, 4, 0);
        add_aligned(x, factor, total, 4, 4);
    } else {
        add_aligned(x, factor, total, 0, 0);
    }
}

void tensor_core_multiply(const TensorProduct *product, const FragmentRegisters sources[3],
                          FragmentRegisters *result) {
    double a[MAX_ELEMENTS], b[MAX_ELEMENTS], sums[MAX_SUMS];
    gather(&product->a, &sources[0], a);
    gather(&product->b, &sources[1], b);
    gather(&product->c, &sources[2], sums);
    unsigned m = product->a.rows, k = product->a.columns, n = product->b.columns;
    PtxType total = product->d.type;
    for (unsigned i = 0; i < product->a.matrices; i++) {
        Matrices x = {m, n, k, a + i * m * k, b + i * k * n, sums + i * m * n};
        if (product->a.matrices > 1)
            multiply_in_single(&x, total == PTX_F16);
        else if (total == PTX_F64 || total == PTX_S32)
            multiply_in_order(&x, product->is_xor);
        else
            multiply_floats(&x, product);
    }
    scatter(product, sums, result);
}
