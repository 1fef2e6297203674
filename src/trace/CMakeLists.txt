# supc++ is static, and gives the demangler without loading libstdc++ into users' programs.
ww_add_component(trace LIBS ww_base supc++)
