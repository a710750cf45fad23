# The fuzzers need Clang and instrumented libraries, so tests/fuzz/run builds them in a directory of
# their own. In any other build they are only objects, which the compilers and linters check.
option(WG_FUZZ "Link the fuzzers" OFF)

file(GLOB fuzzers CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB shared_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM shared_sources ${fuzzers})

add_library(wg_fuzz OBJECT ${shared_sources})
target_link_libraries(wg_fuzz PUBLIC wg_cli wg_clients)

if(NOT WG_FUZZ)
    target_sources(wg_fuzz PRIVATE ${fuzzers})
    return()
endif()

foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE wg_fuzz)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
