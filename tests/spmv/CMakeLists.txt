ww_add_test(text SOURCES test_text.c LIBS ww_io)
