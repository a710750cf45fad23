wg_add_layer(wg_daemon wg_collectors PkgConfig::libmicrohttpd PkgConfig::gnutls
             PkgConfig::libdeflate PkgConfig::yaml-0.1 PkgConfig::libcrypt)
include(page/Embed.cmake)

add_executable(wavegauge main.c)
target_link_libraries(wavegauge PRIVATE wg_daemon)
set_target_properties(wavegauge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
