foreach(package libnghttp2 libprotobuf-c)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET GLOBAL ${package})
endforeach()
find_program(WG_PROTOC_C protoc-c REQUIRED)

# Made while configuring, so that the linters find the headers without a build.
set(protocols pod_resources.proto device_health.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protocols})
execute_process(COMMAND ${WG_PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${protocols}
                WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} RESULT_VARIABLE status)
if(NOT status EQUAL 0)
    message(FATAL_ERROR "${WG_PROTOC_C} could not compile ${protocols}")
endif()

list(TRANSFORM protocols REPLACE "(.*)proto" "${CMAKE_CURRENT_BINARY_DIR}/\\1pb-c.c")
add_library(wg_protocols STATIC ${protocols})
target_include_directories(wg_protocols SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(wg_protocols PUBLIC PkgConfig::libprotobuf-c PkgConfig::libnghttp2)
