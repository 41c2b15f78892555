// QEMU's Arm MPS2 and MPS3 boards and its RISC-V virt board, with files by semihosting. It calls no
// library function, so whatever the link takes from a library is the model's.
#include "board.h"

extern "C" {
extern uint32_t stack_bottom[], stack_top[];
extern char model_flash_bytes[], model_static_bytes[];
[[noreturn]] void Start();
}

namespace {

constexpr uint32_t kPaint = 0xC5A3E1B7;
constexpr int kFaultStatus = 3;

uint32_t* painted_to;

enum Request : uintptr_t { kOpen = 1, kWrite = 5, kRead = 6, kExit = 0x20 };

__attribute__((noinline)) uintptr_t Semihost(Request request, uintptr_t a, uintptr_t b,
                                             uintptr_t c) {
  const uintptr_t arguments[] = {a, b, c};
#ifdef __arm__
  register uintptr_t result asm("r0") = request;
  register const uintptr_t* block asm("r1") = arguments;
  asm volatile("bkpt 0xAB" : "+r"(result) : "r"(block) : "memory");
#else
  register uintptr_t result asm("a0") = request;
  register const uintptr_t* block asm("a1") = arguments;
  asm volatile(
      ".balign 16\n.option push\n.option norvc\n"
      "slli zero, zero, 0x1f\nebreak\nsrai zero, zero, 7\n.option pop"
      : "+r"(result)
      : "r"(block)
      : "memory");
#endif
  return result;
}

[[noreturn]] void Exit(int status) {
  constexpr uintptr_t kApplicationExit = 0x20026;
  for (;;) Semihost(kExit, kApplicationExit, status, 0);
}

__attribute__((aligned(4))) void OnFault() { Exit(kFaultStatus); }

}  // namespace

int Open(const char* path, bool for_writing) {
  constexpr uintptr_t kReadBinary = 1;
  constexpr uintptr_t kWriteBinary = 5;
  uintptr_t length = 0;
  while (static_cast<const volatile char*>(path)[length] != 0) ++length;
  return Semihost(kOpen, reinterpret_cast<uintptr_t>(path),
                  for_writing ? kWriteBinary : kReadBinary, length);
}

void Read(int file, void* data, size_t bytes) {
  if (bytes > 0 && Semihost(kRead, file, reinterpret_cast<uintptr_t>(data), bytes) != 0) Exit(1);
}

void Write(int file, const void* data, size_t bytes) {
  if (bytes > 0 && Semihost(kWrite, file, reinterpret_cast<uintptr_t>(data), bytes) != 0) Exit(1);
}

void PaintStack() {
#ifdef __arm__
  asm volatile("mov %0, sp" : "=r"(painted_to));
#else
  asm volatile("mv %0, sp" : "=r"(painted_to));
#endif
  for (volatile uint32_t* word = stack_bottom; word < painted_to; ++word) *word = kPaint;
}

uint32_t StackUsed() {
  const volatile uint32_t* word = stack_bottom;
  while (word < painted_to && *word == kPaint) ++word;
  return (painted_to - word) * sizeof(uint32_t);
}

uint32_t FlashBytes() { return reinterpret_cast<uintptr_t>(model_flash_bytes); }
uint32_t StaticBytes() { return reinterpret_cast<uintptr_t>(model_static_bytes); }

#ifdef __arm__

uint32_t Ticks() { return *reinterpret_cast<volatile uint32_t*>(COUNTER); }

void Start() {
#if __ARM_ARCH == 6
  // The board has a Cortex-M3, which must be told to refuse unaligned accesses as a Cortex-M0 does.
  auto* const control = reinterpret_cast<volatile uint32_t*>(0xE000ED14);
  *control = *control | 1 << 3;
#else
  *reinterpret_cast<volatile uint32_t*>(0xE000ED88) = 0xF << 20;  // Enables the FPU and Helium.
#endif
  asm volatile("dsb\nisb" ::: "memory");
  Exit(RunHarness());
}

struct Vectors {
  uint32_t* stack;
  void (*handlers[7])();
};
__attribute__((section(".vectors"), used))
const Vectors kVectors = {stack_top, {Start, OnFault, OnFault, OnFault, OnFault, OnFault, OnFault}};

#else

uint32_t Ticks() {
  uint32_t retired;
  asm volatile(".option push\n.option arch, +zicsr\ncsrr %0, minstret\n.option pop"
               : "=r"(retired));
  return retired;
}

void Start() {
  asm volatile(".option push\n.option arch, +zicsr\ncsrw mtvec, %0\n.option pop" : : "r"(OnFault));
  Exit(RunHarness());
}

// The C library keeps errno in thread-local storage.
asm(".section .vectors, \"ax\"\nla sp, stack_top\nla tp, thread_local_start\ntail Start\n.text");

#endif
