ww_add_test(text SOURCES test_text.c LIBS ww_io)
ww_add_test(spmv_products SOURCES test_products.c LIBS ww_spmv)
ww_add_test(matrix_market SOURCES test_matrix_market.c LIBS ww_io)
ww_add_pytest(spmv test_spmv.py)
