# Built with the tests, so that they keep compiling; run only by tests/bench/run.
add_executable(bench_tree tree.c)
add_executable(bench_reads reads.c)
add_executable(bench_floor floor.c)
target_link_libraries(bench_tree PRIVATE wg_hw wg_sim)
target_link_libraries(bench_reads PRIVATE wg_daemon wg_sim)
target_link_libraries(bench_floor PRIVATE wg_base PkgConfig::libmicrohttpd PkgConfig::libdeflate)
