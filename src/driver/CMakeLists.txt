ww_add_component(driver LIBS ww_base)
