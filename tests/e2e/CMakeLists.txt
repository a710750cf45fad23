wg_add_pytests(e2e)

add_executable(play_scenario play_scenario.c)
target_link_libraries(play_scenario PRIVATE wg_test_support)

add_executable(play_rank play_rank.c)
target_link_libraries(play_rank PRIVATE wg_test_support)

add_executable(play_hip play_hip.c)
target_link_libraries(play_hip PRIVATE wg_test_support)

add_executable(play_truth play_truth.c)
target_link_libraries(play_truth PRIVATE wg_test_support)

add_executable(play_api play_api.c)
target_link_libraries(play_api PRIVATE wg_test_support)
