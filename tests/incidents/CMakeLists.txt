wg_add_pytests(incidents)

add_executable(play_node play_node.c scenario_json.c)
target_link_libraries(play_node PRIVATE wg_test_support)
