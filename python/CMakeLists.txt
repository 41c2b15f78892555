find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

twite_sources(sources src)
# With the part of nanobind that depends on Python's version in a package of its own, one binary
# serves every CPython from 3.10 on.
nanobind_add_module(_twite NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
                    BACKEND_MODULE nanobind_backend ${sources})
target_include_directories(_twite SYSTEM PRIVATE ${TWITE_ALIAS_HEADERS})
target_link_libraries(_twite PRIVATE twite Python::NumPy)
target_link_options(_twite PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic-functions)

# With this folder of the build tree on PYTHONPATH, the package imports without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/twite)
set_target_properties(_twite PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(REMOVE ${package}/_twite.${Python_SOABI}.so)  # Python would prefer one from an older build.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/twite twite/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/twite/${module} ${package}/${module} SYMBOLIC)
endforeach()
foreach(library libtensorflowlite_c.so libtwite_delegate.so)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/${library} ${package}/${library} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS _twite tensorflowlite_c twite_delegate LIBRARY DESTINATION twite COMPONENT python)
  install(TARGETS twite_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
