ww_add_test(base SOURCES test_base.c LIBS ww_base)
