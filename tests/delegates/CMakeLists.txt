# Plugins for Twite to host. None links a library.
function(twite_test_delegate name source)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  add_dependencies(twite_tests ${name})
endfunction()

twite_test_delegate(arithmetic_delegate arithmetic_plugin.cc)
twite_test_delegate(coral_delegate coral_plugin.cc)
twite_test_delegate(stable_delegate stable_plugin.cc ABI_VERSION=TFL_STABLE_DELEGATE_ABI_VERSION)
twite_test_delegate(future_delegate stable_plugin.cc ABI_VERSION="2.0.0")
set_source_files_properties(../unit/backends/delegate_test.cc TARGET_DIRECTORY twite_tests
  PROPERTIES COMPILE_DEFINITIONS TWITE_DELEGATES_DIR="${CMAKE_CURRENT_BINARY_DIR}")
