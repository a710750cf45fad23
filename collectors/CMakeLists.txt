wg_add_layer(wg_collectors wg_hw)
