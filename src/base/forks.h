// Noticing a fork, which leaves the child without the parent's other threads.
#pragma once

namespace twite {

// It starts at 0, and differs between a process and its forked child. It makes no system call.
int ForkCount();

}  // namespace twite
