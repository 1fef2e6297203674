ww_add_test(npdp_methods SOURCES test_methods.c oracle.c LIBS ww_npdp)
ww_add_test(npdp_limits SOURCES test_limits.c oracle.c LIBS ww_npdp)
ww_add_pytest(npdp_commands test_commands.py)
