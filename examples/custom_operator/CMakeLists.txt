# A kernel needs Twite's headers, but nothing from its library.
add_library(sinh MODULE sinh.cc)
target_include_directories(sinh PRIVATE ${twite_SOURCE_DIR}/include)
set_target_properties(sinh PROPERTIES CXX_STANDARD 14)
target_compile_options(sinh PRIVATE -fno-exceptions -fno-rtti)
