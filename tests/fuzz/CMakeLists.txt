file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(libfuzzer|replay).cc$")
add_library(twite_fuzz_targets OBJECT ${sources})
twite_precompile(twite_fuzz_targets)
target_include_directories(twite_fuzz_targets PUBLIC ..)
set(weights ${CMAKE_CURRENT_BINARY_DIR}/weights)
file(CONFIGURE OUTPUT ${weights}/weights.bin CONTENT "0123456789abcdef")
set_source_files_properties(use_model.cc
  PROPERTIES COMPILE_DEFINITIONS TWITE_WEIGHTS_FOLDER="${weights}")
# Keeps FlexBuffers header-only.
set_source_files_properties(mutate_options.cc
  PROPERTIES COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)
target_link_libraries(twite_fuzz_targets PUBLIC twite twite_io twite_flatbuffers)

add_executable(twite_replay replay.cc)
target_link_libraries(twite_replay PRIVATE twite_fuzz_targets)

if(TWITE_BUILD_FUZZERS)
  include(instrument.cmake)
  # The fuzzer should be led by what Twite does, not by what the mutator does.
  target_compile_options(twite_fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link,undefined)
  add_executable(twite_fuzz libfuzzer.cc)
  target_link_libraries(twite_fuzz PRIVATE twite_fuzz_targets)
  target_link_options(twite_fuzz PRIVATE -fsanitize=fuzzer -fprofile-instr-generate)
  target_link_options(twite_replay PRIVATE -fprofile-instr-generate)
  set_target_properties(twite_fuzz PROPERTIES CXX_VISIBILITY_PRESET default)
else()
  target_compile_options(twite_fuzz_targets PRIVATE -O0)
  target_compile_options(twite_replay PRIVATE -O0)
endif()
