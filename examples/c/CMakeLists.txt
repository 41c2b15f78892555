enable_language(C)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE twite::tensorflowlite_c)
# The C++ driver links, so that a sanitizer build's flags reach this program too.
set_target_properties(classify PROPERTIES C_STANDARD 11 LINKER_LANGUAGE CXX)
