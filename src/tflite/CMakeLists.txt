# flatc runs on the build machine and FlatBuffers is used header-only, so both come from the host
# even when cross-compiling.
find_program(FLATC_PROGRAM flatc REQUIRED NO_CMAKE_FIND_ROOT_PATH)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/tflite/schema_generated.h
  COMMAND ${FLATC_PROGRAM} --cpp --scoped-enums -o ${generated}/tflite
          ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs
  VERBATIM)
set(index ${PROJECT_SOURCE_DIR}/src/package/index.fbs)
add_custom_command(
  OUTPUT ${generated}/package/index_generated.h
  COMMAND ${FLATC_PROGRAM} --cpp -o ${generated}/package ${index}
  DEPENDS ${index}
  VERBATIM)
add_custom_target(twite_schema
  DEPENDS ${generated}/tflite/schema_generated.h ${generated}/package/index_generated.h)

add_library(twite_flatbuffers INTERFACE)
add_dependencies(twite_flatbuffers twite_schema)
target_include_directories(twite_flatbuffers SYSTEM
  INTERFACE ${generated} ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(twite PRIVATE $<BUILD_INTERFACE:twite_flatbuffers>)
