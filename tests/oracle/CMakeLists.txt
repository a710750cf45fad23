# The comparison needs AMD's rocm-smi, so it is no part of ctest: see tests/oracle/run.
add_executable(simulated_table simulated_table.c)
target_link_libraries(simulated_table PRIVATE wg_hw wg_sim)
