# Each layer must link whole with only the layers below it, so a call upwards breaks the build.
foreach(layer base explain hw sim collectors daemon)
    add_executable(layer_${layer} layer.c)
    target_link_libraries(layer_${layer} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,wg_${layer}>")
endforeach()

set(page ${PROJECT_SOURCE_DIR}/docs/metrics.md)
add_executable(metrics_page metrics_page.c)
target_link_libraries(metrics_page PRIVATE wg_daemon)
add_custom_target(update-docs COMMAND metrics_page > ${page})
add_test(NAME metrics_page_is_current
         COMMAND sh -c "\"$0\" | diff -u \"$1\" - || ! echo 'Build the target update-docs.'"
                 $<TARGET_FILE:metrics_page> ${page})
set_tests_properties(metrics_page_is_current PROPERTIES LABELS unit)

add_test(NAME model_keeps_its_order
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/model_order ${PROJECT_SOURCE_DIR}/daemon/model)
set_tests_properties(model_keeps_its_order PROPERTIES LABELS unit)

wg_add_pytests(structure)
