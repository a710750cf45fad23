# The comparison unpacks three kernels, so it is no part of ctest: see tests/kernel/check-wordings.
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE wg_hw)
