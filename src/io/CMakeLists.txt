find_package(ZLIB REQUIRED)
ww_add_component(io LIBS ww_base ZLIB::ZLIB)
