/* Prints the product of a 2 by 2 matrix, from standard input, with (1, 10). */
#include <warpwise/matrix_market.h>
#include <warpwise/spmv.h>

#include <stdio.h>

/* The library has a function of this name too, which must stay its own. */
void error_record(void) {}

int main(void) {
    const ww_spmv_options options = {.device = WW_DEVICE_CPU};
    double x[2] = {1, 10}, y[2];
    ww_csr matrix;
    ww_spmv_plan *plan;
    ww_error error;
    if (ww_mm_read("-", NULL, &matrix, &error) ||
        ww_spmv_create(&matrix, &options, &plan, &error) ||
        ww_spmv_apply_host(plan, 1, x, 0, y, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%g %g\n", y[0], y[1]);
    ww_spmv_destroy(plan);
    ww_mm_free(&matrix);
    return 0;
}
