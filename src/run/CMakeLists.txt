ww_add_component(run LIBS ww_report ww_trace ww_gpu ww_base)
