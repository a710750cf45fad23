wg_add_layer(wg_cli wg_daemon)
if(WG_DEMO)
    target_link_libraries(wg_cli PUBLIC wg_sim)
endif()

add_executable(wavegauge main.c)
target_link_libraries(wavegauge PRIVATE wg_cli)
set_target_properties(wavegauge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
