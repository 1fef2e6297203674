ww_add_test(profile_lower SOURCES test_lower.c LIBS ww_profile)
ww_add_test(profile_trace SOURCES test_trace.c LIBS ww_profile)
