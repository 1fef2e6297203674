ww_add_component(spmv LIBS ww_base ww_driver)
foreach(kernels hot_columns planning schedules tiles)
  ww_add_device_code(ww_spmv spmv_${kernels} kernels/${kernels}.cu)
endforeach()
