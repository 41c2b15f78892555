// A producer process feeds two models in a row, which read and write shared memory in place.
//
//   pipeline first.tflite second.tflite < frames > results
//
// The producer stands in for a camera. It reads raw frames straight into a ring of slots in a
// memfd, and sends a fence ahead of each. This process queues both models' tasks at once, chained
// by fences, and sends back the fence that tells when the slot may be filled again.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "channel.h"
#include "twite/async.h"

namespace {

using twite::Direction;

constexpr size_t kSlots = 4;

[[noreturn]] void Quit(const std::string& message) {
  std::fprintf(stderr, "pipeline: %s\n", message.c_str());
  std::fflush(stdout);
  _exit(1);
}

void Check(const twite::Status& status) {
  if (!status.ok()) Quit(status.message());
}

template <typename T>
T Check(twite::Result<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Slots of one size in shared memory.
class Ring {
 public:
  // Each slot is laid out to satisfy `needs`.
  explicit Ring(const twite::Attributes& needs)
      : stride_(Stride(needs)), memory_(Check(twite::SharedMemory::Create(kSlots * stride_))) {}

  std::byte* slot(size_t index) const { return memory_.bytes().data() + index * stride_; }

  // Gives a handle for each slot.
  std::vector<twite::BufferHandle> RegisterWith(twite::AsyncRunner& runner) const {
    const auto pool = Check(runner.RegisterBuffer(twite::Buffer::Memfd(memory_.descriptor())));
    std::vector<twite::BufferHandle> slices;
    for (size_t i = 0; i < kSlots; ++i) {
      slices.push_back(Check(runner.RegisterSlice(pool, i * stride_, stride_)));
    }
    return slices;
  }

 private:
  static size_t Stride(const twite::Attributes& needs) {
    if (!needs.size) Quit("a tensor in a ring must have a size that is known before the run");
    const size_t step = std::lcm(needs.alignment.value_or(1), needs.padding.value_or(1));
    return (*needs.size + step - 1) / step * step;
  }

  size_t stride_;
  twite::SharedMemory memory_;
};

// Adds what a runner needs of its first input or output to what others need.
twite::Attributes Agree(twite::AsyncRunner& runner, Direction direction,
                        const twite::Attributes& others) {
  const twite::Reconciliation result = Check(runner.Reconcile(direction, 0, others));
  if (!result.ok()) Quit("no buffer suits both sides: " + ToString(result.conflict));
  return result.merged;
}

void Produce(int socket, const Ring& ring, size_t frame_bytes) {
  twite::Fence vacated;
  for (size_t frame = 0; std::ungetc(std::getc(stdin), stdin) != EOF; ++frame) {
    if (frame >= kSlots && !Receive(socket, vacated)) _exit(1);
    Check(vacated.Wait());
    const twite::Fence filled = Check(twite::Fence::Create());
    if (!Send(socket, filled)) _exit(1);
    if (std::fread(ring.slot(frame % kSlots), frame_bytes, 1, stdin) != 1) {
      Quit("the input ends inside a frame; each has " + std::to_string(frame_bytes) + " bytes");
    }
    Check(filled.Signal());
  }
  shutdown(socket, SHUT_WR);
  while (Receive(socket, vacated)) {
  }
}

// The two tasks that serve one slot.
struct Stages {
  twite::Task first;
  twite::Task second;

  // Gives the fence that is signalled when the first model has read the frame.
  twite::Fence Start(twite::Fence filled) {
    twite::Fence halfway = Check(first.CreateOutputFence());
    Check(first.AddInputFence(std::move(filled)));
    Check(second.AddInputFence(Check(halfway.Duplicate())));
    Check(first.Submit());
    Check(second.Submit());
    return halfway;
  }

  // A fence does not say whether its task succeeded, so both are asked.
  void WriteResult() {
    Check(first.Wait());
    Check(second.Wait());
    const std::span<const std::byte> result = second.output(0).bytes;
    std::fwrite(result.data(), 1, result.size(), stdout);
  }
};

twite::AsyncRunner Open(const char* path) {
  auto runner = Check(twite::AsyncRunner::Create(Check(twite::Model::Load(path))));
  if (runner.input_count() != 1 || runner.output_count() != 1) {
    Quit(std::string(path) + " must have one input and one output");
  }
  return runner;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) Quit("usage: pipeline first.tflite second.tflite < frames > results");
  twite::AsyncRunner first = Open(argv[1]);
  twite::AsyncRunner second = Open(argv[2]);

  const twite::Attributes wanted = {.buffer_type = twite::kMemfd, .alignment = 64};
  const Ring frames(Agree(first, Direction::kInput, wanted));
  const Ring features(Agree(second, Direction::kInput, Agree(first, Direction::kOutput, wanted)));
  const size_t frame_bytes = Check(first.Describe(Direction::kInput, 0)).bytes();
  const std::string given = ToString(Check(first.Describe(Direction::kOutput, 0)));
  const std::string taken = ToString(Check(second.Describe(Direction::kInput, 0)));
  if (given != taken) Quit("the first model gives " + given + ", but the second takes " + taken);

  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) != 0) Quit("cannot create a socket");
  const pid_t producer = fork();
  if (producer < 0) Quit("cannot start the producer");
  close(sockets[producer == 0 ? 0 : 1]);
  if (producer == 0) {
    Produce(sockets[1], frames, frame_bytes);
    _exit(0);
  }

  const auto inputs = frames.RegisterWith(first);
  const auto outputs = features.RegisterWith(first);
  const auto second_inputs = features.RegisterWith(second);
  std::vector<Stages> slots;
  for (size_t i = 0; i < kSlots; ++i) {
    slots.push_back({Check(first.CreateTask()), Check(second.CreateTask())});
    Check(slots[i].first.BindInput(0, inputs[i]));
    Check(slots[i].first.BindOutput(0, outputs[i]));
    Check(slots[i].second.BindInput(0, second_inputs[i]));
  }

  size_t count = 0;
  for (twite::Fence filled; Receive(sockets[0], filled); ++count) {
    Stages& stages = slots[count % kSlots];
    if (count >= kSlots) stages.WriteResult();
    Send(sockets[0], stages.Start(std::exchange(filled, {})));
  }
  close(sockets[0]);
  int status = 0;
  // If the producer failed, its last fence may never be signalled. Destroying a task cancels it.
  if (waitpid(producer, &status, 0) != producer || status != 0) return 1;
  for (size_t frame = count - std::min(count, kSlots); frame < count; ++frame) {
    slots[frame % kSlots].WriteResult();
  }
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? 0 : 1;
}
