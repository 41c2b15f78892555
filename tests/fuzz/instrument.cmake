# Adjusts the flags that the fuzz preset gives the whole tree.

# With unrolled loops and UndefinedBehaviorSanitizer, one vector kernel takes minutes to compile.
get_directory_property(vector_targets DIRECTORY ${PROJECT_SOURCE_DIR}/src/kernels BUILDSYSTEM_TARGETS)
foreach(target IN LISTS vector_targets)
  target_compile_definitions(${target} PRIVATE TWITE_UNROLL=)
  target_compile_options(${target} PRIVATE -O1 -fno-sanitize=undefined,float-cast-overflow
                                           -fno-sanitize-address-use-after-scope)
endforeach()

# Line coverage, of the code that distrusts the file.
file(GLOB_RECURSE measured CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/src/tflite/*.cc ${PROJECT_SOURCE_DIR}/src/ops/*.cc)
set_source_files_properties(${measured} TARGET_DIRECTORY twite
  PROPERTIES COMPILE_OPTIONS "-fprofile-instr-generate;-fcoverage-mapping")

# A forger can compute checksums, but a fuzzer cannot.
target_compile_definitions(twite_package PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
