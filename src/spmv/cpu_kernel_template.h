/* The product over one band. Included once for each precision, with Real and NAME defined. */

typedef Real NAME(Lanes)
    __attribute__((vector_size(4 * sizeof(Real)), aligned(sizeof(Real)), may_alias));

INLINE NAME(Lanes) NAME(four_terms)(const Real *values, Columns columns, const Real *x, size_t at) {
    NAME(Lanes)
    gathered = {x[column_at(columns, at)], x[column_at(columns, at + 1)],
                x[column_at(columns, at + 2)], x[column_at(columns, at + 3)]};
    return *(const NAME(Lanes) *)(values + at) * gathered;
}

INLINE Real NAME(row_sum)(const Real *values, Columns columns, const Real *x, size_t at,
                          size_t end) {
    Real sum = 0;
    if (at + 4 <= end) {
        NAME(Lanes) sums = NAME(four_terms)(values, columns, x, at);
        for (at += 4; at + 8 <= end; at += 8)
            sums += NAME(four_terms)(values, columns, x, at) +
                    NAME(four_terms)(values, columns, x, at + 4);
        if (at + 4 <= end) {
            sums += NAME(four_terms)(values, columns, x, at);
            at += 4;
        }
        sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
    if (at + 2 <= end) {
        sum +=
            values[at] * x[column_at(columns, at)] + values[at + 1] * x[column_at(columns, at + 1)];
        at += 2;
    }
    return at < end ? sum + values[at] * x[column_at(columns, at)] : sum;
}

INLINE void NAME(multiply_rows)(const ww_csr *matrix, const Band *band, const Product *product,
                                bool narrow, bool ordered) {
    const int32_t *offsets = matrix->row_offsets + band->first_row;
    const Real *values = matrix->values, *x = (const Real *)product->x + band->column_base;
    Real *y = (Real *)product->y + band->first_row, alpha = (Real)product->alpha,
         beta = (Real)product->beta;
    Columns columns = {narrow, narrow ? band->narrow - offsets[0] : NULL, matrix->columns};
    const uint8_t *order = band->order;
    bool reads_y = product->beta != 0;
    for (size_t i = 0, rows = band->rows; i < rows; i++) {
        size_t row = ordered ? order[i] : i;
        Real result = alpha * NAME(row_sum)(values, columns, x, offsets[row], offsets[row + 1]);
        y[row] = reads_y ? result + beta * y[row] : result;
    }
}

FOR_EACH_PROCESSOR static void NAME(multiply)(const ww_csr *matrix, const Band *band,
                                              const Product *product) {
    if (band->narrow && band->order)
        NAME(multiply_rows)(matrix, band, product, true, true);
    else if (band->narrow)
        NAME(multiply_rows)(matrix, band, product, true, false);
    else if (band->order)
        NAME(multiply_rows)(matrix, band, product, false, true);
    else
        NAME(multiply_rows)(matrix, band, product, false, false);
}

void NAME(band_multiply)(const ww_csr *matrix, const Band *band, const Product *product) {
    NAME(multiply)(matrix, band, product);
}

#undef Real
#undef NAME
