# The firmware compiler and its simulator. They carry the sources that they copy into firmware.
set(root ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE assets RELATIVE ${root} CONFIGURE_DEPENDS
  ${root}/kernels/portable/*.h ${root}/kernels/cortex_m/*.h ${root}/kernels/firmware/*.h
  ${root}/codegen/assets/*)
list(APPEND assets ../include/twite/kernel.h ../include/twite/data_type.h)
list(TRANSFORM assets PREPEND ${root}/ OUTPUT_VARIABLE asset_paths)
list(JOIN assets | joined)
add_custom_command(
  OUTPUT assets_generated.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DFILES=${joined} -DOUTPUT=assets_generated.cc
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${asset_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cc ${root}/sim/*.cc)
add_library(twite_codegen STATIC ${sources} assets_generated.cc)
twite_precompile(twite_codegen)
target_link_libraries(twite_codegen PUBLIC twite PRIVATE twite_io)
