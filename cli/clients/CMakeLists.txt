foreach(package libcurl ncursesw)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET GLOBAL ${package})
endforeach()

add_subdirectory(kubelet)
wg_add_layer(wg_clients wg_usage wg_explain wg_protocols
             PkgConfig::jansson PkgConfig::libcurl PkgConfig::ncursesw)

add_executable(wavegauge-client main.c)
target_link_libraries(wavegauge-client PRIVATE wg_clients)
set_target_properties(wavegauge-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
