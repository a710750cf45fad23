wg_add_layer(wg_daemon wg_collectors wg_explain PkgConfig::libmicrohttpd PkgConfig::gnutls
             PkgConfig::libdeflate PkgConfig::yaml-0.1 PkgConfig::libcrypt PkgConfig::sqlite3)
include(page/Embed.cmake)
