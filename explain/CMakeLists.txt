wg_add_layer(wg_explain wg_base)
