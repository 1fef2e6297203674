# supc++ is static, and gives the demangler without loading libstdc++ into users' programs.
ww_add_component(trace LIBS ww_base supc++)
target_link_options(ww_trace INTERFACE LINKER:--exclude-libs,libsupc++.a)
