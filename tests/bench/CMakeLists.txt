# Built with the tests, so that they keep compiling; run only by tests/bench/run.
add_executable(bench_tree tree.c registers.c)
target_link_libraries(bench_tree PRIVATE wg_daemon wg_sim)

add_library(bench_banks MODULE banks.c)
target_include_directories(bench_banks PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(bench_banks PRIVATE -ftls-model=initial-exec)
