# A library of its own, as it stands in for malloc in any program that links it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(twite_kernel_runner STATIC ${sources})
add_library(twite::kernel_runner ALIAS twite_kernel_runner)
target_link_libraries(twite_kernel_runner PUBLIC twite)

if(TWITE_BUILD_CLI)
  add_library(twite_device_runner STATIC device/device_runner.cc)
  add_library(twite::device_runner ALIAS twite_device_runner)
  target_link_libraries(twite_device_runner PUBLIC twite_kernel_runner PRIVATE twite_codegen)
endif()
