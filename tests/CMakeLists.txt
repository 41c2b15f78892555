if(CMAKE_CROSSCOMPILING)
  # Debian's binaries are for the build machine, but it ships the source too.
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
  target_compile_options(gtest PRIVATE -O0 -w)
else()
  find_package(GTest REQUIRED)
endif()

twite_sources(sources unit)
add_executable(twite_tests ${sources})
twite_precompile(twite_tests <gtest/gtest.h>)
target_include_directories(twite_tests PRIVATE unit)
# The tests' own code need not be fast, and GoogleTest's macros are slow to optimise.
target_compile_options(twite_tests PRIVATE -O0)
target_compile_definitions(twite_tests PRIVATE TWITE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(twite_tests PRIVATE twite twite::kernel_runner twite_flatbuffers GTest::gtest_main)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/custom_operator custom_operator)
add_dependencies(twite_tests sinh)
set_source_files_properties(unit/kit/kernel_test.cc
  PROPERTIES COMPILE_DEFINITIONS TWITE_SINH_LIBRARY="$<TARGET_FILE:sinh>")
add_subdirectory(delegates)
add_subdirectory(c_api)
add_test(NAME unit COMMAND twite_tests)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_test(NAME unit_without_dot_product COMMAND twite_tests)
  set_tests_properties(unit_without_dot_product PROPERTIES ENVIRONMENT "TWITE_ISA=neon")
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/pipeline pipeline)
add_executable(twite_async_bench ${PROJECT_SOURCE_DIR}/bench/async.cc)
target_link_libraries(twite_async_bench PRIVATE twite)

# Here for clang-tidy. The Python tests build it against an installed Twite.
add_executable(best_class EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cmake_project/best_class.cc)
target_link_libraries(best_class PRIVATE twite)

add_executable(twite_raw_runner runner/raw_runner.cc)
target_link_libraries(twite_raw_runner PRIVATE twite)

if(TARGET twite_device_runner)
  set(sinh ${PROJECT_SOURCE_DIR}/examples/custom_operator/sinh.cc)
  add_executable(twite_device_tests device/device_runner_test.cc ${sinh})
  target_compile_options(twite_device_tests PRIVATE -O0)
  target_compile_definitions(twite_device_tests PRIVATE TWITE_SINH_SOURCE="${sinh}")
  target_link_libraries(twite_device_tests PRIVATE twite::device_runner GTest::gtest_main)
  add_test(NAME device COMMAND twite_device_tests)
endif()
