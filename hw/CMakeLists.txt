wg_add_layer(wg_hw wg_base PkgConfig::libdrm PkgConfig::jansson ${CMAKE_DL_LIBS})
