wg_add_layer(wg_base PkgConfig::libsystemd PkgConfig::jansson PkgConfig::yaml-0.1 Threads::Threads m)
