# libtensorflowlite_c: a drop-in for LiteRT's C library.

include(headers.cmake)

twite_sources(sources .)
add_library(tensorflowlite_c SHARED ${sources})
twite_precompile(tensorflowlite_c)
add_library(twite::tensorflowlite_c ALIAS tensorflowlite_c)
target_include_directories(tensorflowlite_c
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<BUILD_INTERFACE:${TWITE_ALIAS_HEADERS}>)
# The engine defines the functions that kernels and delegates call, and nothing here refers to them.
target_link_libraries(tensorflowlite_c PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,twite>)
twite_export_only(tensorflowlite_c ${CMAKE_CURRENT_SOURCE_DIR}/exports.lds)
