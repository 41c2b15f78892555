# Tests of libtensorflowlite_c from outside it. They link the engine too, to write their models.

twite_sources(sources .)
add_executable(twite_c_tests ${sources})
twite_precompile(twite_c_tests <gtest/gtest.h>)
target_include_directories(twite_c_tests PRIVATE ../unit)
target_compile_options(twite_c_tests PRIVATE -O0)
target_compile_definitions(twite_c_tests PRIVATE TWITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(twite_c_tests PRIVATE twite tensorflowlite_c GTest::gtest_main)
set_source_files_properties(delegate_test.cc
  PROPERTIES COMPILE_DEFINITIONS TWITE_DELEGATES_DIR="${PROJECT_BINARY_DIR}/tests/delegates")
add_dependencies(twite_c_tests arithmetic_delegate stable_delegate)
add_test(NAME c_api COMMAND twite_c_tests)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/c example)

add_executable(twite_c_bench ${PROJECT_SOURCE_DIR}/bench/c_api.cc)
target_link_libraries(twite_c_bench PRIVATE twite tensorflowlite_c)
