# libtwite_delegate: Twite as a delegate, for LiteRT to load.

twite_sources(sources .)
add_library(twite_delegate MODULE ${sources})
twite_precompile(twite_delegate)
target_link_libraries(twite_delegate PRIVATE twite)
twite_export_only(twite_delegate ${CMAKE_CURRENT_SOURCE_DIR}/exports.lds)
