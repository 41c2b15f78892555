#include "kit/heap_watch.h"

#include <atomic>
#include <cerrno>
#include <cstddef>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TWITE_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define TWITE_SANITIZED
#endif
#endif

namespace twite::kit {
namespace {

// The default model of thread-local storage may itself allocate.
[[gnu::tls_model("initial-exec")]] constinit thread_local HeapCounts thread_counts;
constinit std::atomic<int64_t> process_allocations = 0;

void NoteAllocation(const volatile void* block) {
  if (block == nullptr) return;
  ++thread_counts.allocated;
  process_allocations.fetch_add(1, std::memory_order_relaxed);
}

void NoteFree(const volatile void* block) {
  if (block != nullptr) ++thread_counts.freed;
}

}  // namespace

HeapCounts ThreadHeapCounts() { return thread_counts; }

int64_t ProcessAllocations() { return process_allocations.load(std::memory_order_relaxed); }

}  // namespace twite::kit

using twite::kit::NoteAllocation;
using twite::kit::NoteFree;

#ifdef TWITE_SANITIZED

// A sanitizer has its own malloc, which tells of each block.
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t),
                                                         void (*)(const volatile void*));

[[maybe_unused]] static const int kHooks = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void* block, size_t /*size*/) { NoteAllocation(block); }, NoteFree);

#else

static void* Noted(void* block) {
  NoteAllocation(block);
  return block;
}

// glibc lets a program define these, and exports its own under other names.
#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

void* malloc(size_t size) noexcept { return Noted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return Noted(__libc_calloc(count, size)); }
void* memalign(size_t alignment, size_t size) noexcept {
  return Noted(__libc_memalign(alignment, size));
}
void* aligned_alloc(size_t alignment, size_t size) noexcept { return memalign(alignment, size); }

int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  void* block = memalign(alignment, size);
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

void* realloc(void* block, size_t size) noexcept {
  void* moved = __libc_realloc(block, size);
  if (moved != nullptr || size == 0) NoteFree(block);
  return Noted(moved);
}

void free(void* block) noexcept {
  NoteFree(block);
  __libc_free(block);
}

}  // extern "C"
#pragma GCC visibility pop

#endif
