ww_add_component(check LIBS ww_ptx ww_base)
