# Each of LiteRT's headers is written once, under include/tensorflow/lite. This generates the other
# paths that users include. Only users see that folder, as its tflite/ would clash with src/tflite.

set(TWITE_ALIAS_HEADERS ${PROJECT_BINARY_DIR}/include CACHE INTERNAL "")
set(written ${PROJECT_SOURCE_DIR}/include/tensorflow/lite)

# Makes `path` include `header`, under tflite/ and tensorflow/lite/, with and without core/.
function(twite_alias_header header path)
  string(REGEX REPLACE "^core/" "" bare ${path})
  foreach(alias tflite/${bare} tflite/core/${bare} tensorflow/lite/${bare}
                tensorflow/lite/core/${bare})
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/include/${alias})
      file(CONFIGURE OUTPUT ${TWITE_ALIAS_HEADERS}/${alias}
           CONTENT "#include \"tensorflow/lite/${header}\"\n")
    endif()
  endforeach()
endfunction()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${written} ${written}/*.h)
foreach(header IN LISTS headers)
  twite_alias_header(${header} ${header})
endforeach()

twite_alias_header(c/builtin_op_data.h builtin_op_data.h)
twite_alias_header(c/common.h context.h)
twite_alias_header(core/api/error_reporter.h error_reporter.h)
twite_alias_header(core/api/error_reporter.h stderr_reporter.h)
twite_alias_header(interpreter_builder.h interpreter_options.h)
twite_alias_header(interpreter_builder.h model.h)
twite_alias_header(kernels/kernel_util.h kernels/internal/tensor.h)
twite_alias_header(kernels/kernel_util.h kernels/internal/tensor_ctypes.h)
twite_alias_header(kernels/register.h kernels/builtin_op_kernels.h)
twite_alias_header(kernels/register.h kernels/register_ref.h)
twite_alias_header(model_builder.h allocation.h)
twite_alias_header(mutable_op_resolver.h core/api/op_resolver.h)
twite_alias_header(mutable_op_resolver.h op_resolver.h)
twite_alias_header(string_util.h string_type.h)

# The operators' names come from the engine's own list.
set(builtin_header ${PROJECT_SOURCE_DIR}/src/tflite/builtin.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${builtin_header})
file(READ ${builtin_header} text)
string(REGEX MATCHALL " X\\([A-Z0-9_]+\\)" builtins "${text}")
list(JOIN builtins "" builtins)
file(CONFIGURE OUTPUT ${TWITE_ALIAS_HEADERS}/tensorflow/lite/schema/builtin_list.inc
     CONTENT "#define TFLITE_BUILTIN_LIST(X)${builtins}\n")
