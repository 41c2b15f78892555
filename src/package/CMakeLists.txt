set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

# An executable is tied to all the code that could change what it holds, not to a version number.
set(folders base tflite kernels graph ops passes backends/cpu)
list(TRANSFORM folders PREPEND ${PROJECT_SOURCE_DIR}/src/)
list(TRANSFORM folders APPEND /*.cc OUTPUT_VARIABLE sources)
list(TRANSFORM folders APPEND /*.h OUTPUT_VARIABLE headers)
file(GLOB_RECURSE compiler CONFIGURE_DEPENDS ${sources} ${headers})
list(JOIN compiler "\n" lines)
file(CONFIGURE OUTPUT ${generated}/compiler.txt CONTENT "${lines}" @ONLY)
set(script ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake)
add_custom_command(
  OUTPUT ${generated}/fingerprint.cc
  COMMAND ${CMAKE_COMMAND} -DLIST=${generated}/compiler.txt -DOUTPUT=${generated}/fingerprint.cc
          -P ${script}
  DEPENDS ${compiler} ${generated}/compiler.txt ${script}
  VERBATIM)

twite_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(twite_package OBJECT ${sources} ${generated}/fingerprint.cc)
target_include_directories(twite_package
  PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(twite_package PRIVATE twite_flatbuffers)
target_sources(twite PRIVATE $<TARGET_OBJECTS:twite_package>)
