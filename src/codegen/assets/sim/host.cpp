// The machine that Twite runs on, as a board. It measures nothing.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "board.h"

int Open(const char* path, bool for_writing) {
  return open(path, for_writing ? O_WRONLY | O_CREAT : O_RDONLY, 0600);
}

void Read(int file, void* data, size_t bytes) {
  if (read(file, data, bytes) != static_cast<ssize_t>(bytes)) abort();
}

void Write(int file, const void* data, size_t bytes) {
  if (write(file, data, bytes) != static_cast<ssize_t>(bytes)) abort();
}

uint32_t Ticks() { return 0; }
void PaintStack() {}
uint32_t StackUsed() { return 0; }
uint32_t FlashBytes() { return 0; }
uint32_t StaticBytes() { return 0; }

int main() { return RunHarness(); }
