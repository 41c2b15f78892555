# libtensorflowlite_c: a drop-in for LiteRT's C library.

# Each header is written once. Users also reach it under tflite/ and under core/, so those paths
# get a line that includes it. Only users see them, as src/tflite would hide some.
set(written ${PROJECT_SOURCE_DIR}/include/tensorflow/lite)
set(TWITE_ALIAS_HEADERS ${PROJECT_BINARY_DIR}/include CACHE INTERNAL "")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${written} ${written}/*.h)
foreach(header IN LISTS headers)
  string(REGEX REPLACE "^core/" "" bare ${header})
  foreach(alias ${bare} core/${bare})
    set(paths tflite/${alias})
    if(NOT alias IN_LIST headers)
      list(APPEND paths tensorflow/lite/${alias})
    endif()
    foreach(path IN LISTS paths)
      file(CONFIGURE OUTPUT ${TWITE_ALIAS_HEADERS}/${path}
           CONTENT "#include \"tensorflow/lite/${header}\"\n")
    endforeach()
  endforeach()
endforeach()

twite_sources(sources .)
add_library(tensorflowlite_c SHARED ${sources})
add_library(twite::tensorflowlite_c ALIAS tensorflowlite_c)
target_include_directories(tensorflowlite_c
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<BUILD_INTERFACE:${TWITE_ALIAS_HEADERS}>)
# The engine defines the functions that kernels and delegates call, and nothing here refers to them.
target_link_libraries(tensorflowlite_c PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,twite>)
twite_export_only(tensorflowlite_c ${CMAKE_CURRENT_SOURCE_DIR}/exports.lds)
