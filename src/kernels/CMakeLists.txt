find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

target_sources(twite PRIVATE isa.cc scales.cc stand_in.cc)

# Compiles kernel sources for one instruction set. See simd/target.h.
function(twite_simd_target isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS")
  string(TOLOWER twite_${isa} target)
  add_library(${target} OBJECT ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE TWITE_TARGET_ISA=k${isa})
  target_compile_options(${target} PRIVATE ${arg_FLAGS})
  target_sources(twite PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

twite_sources(all simd)
twite_sources(dot simd/dot)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2)
  twite_simd_target(Avx2 SOURCES ${all} FLAGS ${avx2})
  twite_simd_target(AvxVnni SOURCES ${dot} FLAGS ${avx2} -mavxvnni)
  twite_simd_target(Avx512 SOURCES ${all}
    FLAGS ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mavx512vnni
          # GCC 12 reports the undefined operands inside its own AVX-512 intrinsics.
          $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Highway's functions inline only into code that may use the crypto extension. None is emitted.
  twite_simd_target(Neon SOURCES ${all} FLAGS -march=armv8-a+crypto)
  twite_simd_target(NeonDot SOURCES ${dot} FLAGS -march=armv8.2-a+crypto+dotprod)
else()
  message(FATAL_ERROR "Twite's host engine runs on x86-64 and AArch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
