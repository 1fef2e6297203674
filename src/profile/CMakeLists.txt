ww_add_component(profile LIBS ww_base ww_compile ww_gpu ww_ptx)
