wg_add_layer(wg_base PkgConfig::libsystemd Threads::Threads m)
