ww_add_component(base LIBS Threads::Threads PkgConfig::jansson ${CMAKE_DL_LIBS} m)
