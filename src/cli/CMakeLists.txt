include(GNUInstallDirs)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

twite_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(twite_cli ${sources})
twite_precompile(twite_cli)
set_target_properties(twite_cli PROPERTIES OUTPUT_NAME twite)
target_link_libraries(twite_cli
  PRIVATE twite twite_codegen twite_io CLI11::CLI11 nlohmann_json::nlohmann_json)
# It runs once, and optimising it would take longer than the rest of the command together.
set_source_files_properties(command_line.cc
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
install(TARGETS twite_cli)
