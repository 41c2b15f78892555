# File formats, for the command line only. Libraries are linked statically where Debian ships an
# archive and the licence allows it, so that the wheel has few to bundle.
find_package(PkgConfig REQUIRED)
find_package(utf8cpp REQUIRED)
pkg_check_modules(TWITE_IO_SHARED REQUIRED IMPORTED_TARGET sndfile libexif)
pkg_check_modules(TWITE_IO_STATIC REQUIRED stb speexdsp)

foreach(schema metadata edgetpu)
  add_custom_command(
    OUTPUT ${schema}_generated.h
    COMMAND ${FLATC_PROGRAM} --cpp ${CMAKE_CURRENT_SOURCE_DIR}/${schema}.fbs
    DEPENDS ${schema}.fbs)
endforeach()

twite_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(twite_io STATIC ${sources} metadata_generated.h edgetpu_generated.h)
twite_precompile(twite_io)
target_include_directories(twite_io
  SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${TWITE_IO_STATIC_INCLUDE_DIRS})
target_link_libraries(twite_io
  PUBLIC twite
  PRIVATE twite_flatbuffers PkgConfig::TWITE_IO_SHARED utf8cpp -l:libstb.a -l:libspeexdsp.a)
