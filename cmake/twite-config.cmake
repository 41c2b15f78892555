# find_package(twite) gives twite::twite, twite::tensorflowlite_c, twite::kernel_runner and
# twite_add_model().

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/twite-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TwiteAddModel.cmake)
