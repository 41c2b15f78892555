find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(OpenCLHeaders REQUIRED)

twite_sources(sources base tflite abi graph ops passes memory backends runtime async)
add_library(twite STATIC ${sources})
add_library(twite::twite ALIAS twite)
target_include_directories(twite
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_features(twite PUBLIC cxx_std_20)
twite_precompile(twite)
target_link_libraries(twite PUBLIC Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
# Opaque delegates import the TfLiteOpaque functions from the program that loads them.
target_link_options(twite INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--export-dynamic-symbol=TfLite*>)
target_link_libraries(twite PRIVATE $<BUILD_INTERFACE:OpenCL::Headers>)
set_source_files_properties(runtime/system.cc
  PROPERTIES COMPILE_DEFINITIONS TWITE_VERSION="${PROJECT_VERSION}")
target_include_directories(twite SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# Their plain loops pass over all of a layer's weights, and GCC vectorises them only at this level.
set_source_files_properties(backends/cpu/dense/compact_weights.cc backends/cpu/dense/panels.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(base/digest_avx2.cc
    PROPERTIES COMPILE_OPTIONS -mavx2 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_subdirectory(tflite)
add_subdirectory(kernels)
add_subdirectory(package)
add_subdirectory(kit EXCLUDE_FROM_ALL)
add_subdirectory(c_api)
add_subdirectory(plugin)
if(TWITE_BUILD_CLI)
  add_subdirectory(io)
  add_subdirectory(codegen)
  add_subdirectory(cli)
endif()
