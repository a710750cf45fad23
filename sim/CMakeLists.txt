wg_add_layer(wg_sim wg_base)
target_include_directories(wg_sim SYSTEM PUBLIC ${libdrm_INCLUDE_DIRS})
