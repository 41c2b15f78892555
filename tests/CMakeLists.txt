find_package(GTest REQUIRED)

twite_sources(sources unit)
add_executable(twite_tests ${sources})
target_include_directories(twite_tests PRIVATE unit)
# The tests' own code need not be fast, and GoogleTest's macros are slow to optimise.
target_compile_options(twite_tests PRIVATE -O0)
target_compile_definitions(twite_tests PRIVATE TWITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(twite_tests PRIVATE twite twite_flatbuffers GTest::gtest_main)
add_test(NAME unit COMMAND twite_tests)
