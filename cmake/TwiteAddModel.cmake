# twite_add_model(NAME MODEL file.tflite TARGET cortex-m4 [OPTIONS --reuse-input ...])
#
# Adds the static library NAME, whose header is NAME.h. The build runs `twite compile`, with any
# OPTIONS, whenever the model changes. Set TWITE_EXECUTABLE if `twite` is not on the PATH.
function(twite_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET" "OPTIONS")
  if(NOT arg_MODEL OR NOT arg_TARGET OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "usage: twite_add_model(NAME MODEL file.tflite TARGET cortex-m4 [OPTIONS flags...])")
  endif()
  find_program(TWITE_EXECUTABLE twite REQUIRED NO_CMAKE_FIND_ROOT_PATH)
  get_filename_component(model "${arg_MODEL}" ABSOLUTE)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/twite_models/${name}")
  set(sources "${folder}/${name}.cpp")
  if("--tflm-api" IN_LIST arg_OPTIONS)
    list(APPEND sources "${folder}/${name}_tflm.cpp")
  endif()
  add_custom_command(
    OUTPUT ${sources} "${folder}/${name}.h"
    COMMAND "${TWITE_EXECUTABLE}" compile "${model}" --target ${arg_TARGET} --name ${name}
            -o "${folder}" ${arg_OPTIONS}
    DEPENDS "${model}" "${TWITE_EXECUTABLE}"
    COMMENT "Compiling ${arg_MODEL} for ${arg_TARGET}"
    VERBATIM)

  add_library(${name} STATIC ${sources} "${folder}/${name}.h")
  target_include_directories(${name} PUBLIC "${folder}")
  target_compile_features(${name} PRIVATE cxx_std_14)
  # Fusing a multiply and an add would round differently from the host.
  target_compile_options(${name} PRIVATE
    -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections -ffp-contract=off
    -fomit-frame-pointer $<$<CONFIG:>:-O2>)
endfunction()
