cmake_minimum_required(VERSION 3.25)
project(twite VERSION 0.1.0 DESCRIPTION "An engine and compiler for .tflite models" LANGUAGES CXX)

option(TWITE_BUILD_CLI "Build the twite command" ON)
option(TWITE_BUILD_PYTHON "Build the Python extension" OFF)
option(TWITE_BUILD_TESTS "Build the C++ tests" OFF)
option(TWITE_WERROR "Treat warnings as errors" OFF)

include(cmake/settings.cmake)

add_subdirectory(src)
if(TWITE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TWITE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
