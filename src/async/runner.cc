#include "async/runner.h"

#include <algorithm>
#include <numeric>

#include "async/job.h"
#include "async/stages.h"
#include "base/error.h"
#include "base/limits.h"
#include "runtime/session.h"
#include "runtime/survey.h"

namespace twite::async {
namespace {

constexpr StatusCode kBad = StatusCode::kInvalidArgument;

// Hosted code keeps objects of its own for each node, and expects one caller.
bool IsHosted(const AsyncOptions& options) {
  const Instance* owner = options.share_state_with;
  if (owner != nullptr && SessionOf(*owner).state()->hosting() != nullptr) return true;
  return !options.instance.host.delegates.empty() || !options.instance.host.kernels.empty();
}

// False only if it is sure, without compiling, that no run depends on an earlier one.
bool MayHaveState(const CompiledModel& model) {
  if (runtime::HasVariables(model.file()) || !model.kernels().empty()) return true;
  return std::ranges::any_of(model.file().subgraphs, [](const tflite::Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.operators, [](const tflite::Operator& op) {
      using enum tflite::Builtin;
      return op.code == CUSTOM || op.code == RANDOM_UNIFORM || op.code == RANDOM_STANDARD_NORMAL ||
             op.code == MULTINOMIAL;
    });
  });
}

int LaneCount(const AsyncOptions& options) {
  if (options.max_running < 0) {
    Fail(kBad, "max_running is {}; it must be at least 1, or 0 for one task a core",
         options.max_running);
  }
  const int fitting = AvailableCores() / std::max(options.instance.num_threads, 1);
  return std::clamp(options.max_running > 0 ? options.max_running : fitting, 1, kMaxThreads);
}

std::vector<std::optional<Instance>> MakeLanes(int count, Instance first) {
  std::vector<std::optional<Instance>> lanes(count);
  lanes[0] = std::move(first);
  return lanes;
}

}  // namespace

size_t Layout::Index(Direction direction, int position) const {
  const bool input = direction == Direction::kInput;
  runtime::CheckPosition(input ? "input" : "output", position,
                         input ? input_count : terminals.size() - input_count);
  return position + (input ? 0 : input_count);
}

Runner::Runner(const Model& model, const AsyncOptions& options, Runner* sibling)
    : model_(model),
      options_(options.instance),
      hosted_(IsHosted(options) || (sibling != nullptr && sibling->hosted_)),
      may_have_state_(hosted_ || MayHaveState(*CompiledOf(model))),
      family_(sibling != nullptr && may_have_state_ ? sibling->family_
                                                    : std::make_shared<Family>()),
      lanes_(MakeLanes(LaneCount(options), CreateFirst(options, sibling))),
      buffers_(SessionOf(first()).importer()) {
  runtime::Session& session = SessionOf(first());
  Layout layout = {.input_count = first().input_count()};
  for (const runtime::Port& port : session.inputs()) {
    layout.terminals.push_back({port.about(), Direction::kInput});
  }
  for (const runtime::Port& port : session.outputs()) {
    layout.terminals.push_back({port.about(), Direction::kOutput, {}, false, false});
  }
  layout_ = std::make_shared<Layout>(std::move(layout));
}

Instance Runner::CreateFirst(const AsyncOptions& options, Runner* sibling) {
  const Instance* owner = sibling != nullptr ? &sibling->first() : options.share_state_with;
  if (options.share_state_with != nullptr &&
      SessionOf(*options.share_state_with).model() != CompiledOf(model_)) {
    Fail(kBad, "share_state_with is an instance of another model");
  }
  if (owner == nullptr || !may_have_state_) return ValueOrThrow(Instance::Create(model_, options_));
  const std::lock_guard turn(family_->turn);
  return ValueOrThrow(owner->CreateSibling(options_));
}

void Runner::Close() {
  closed_ = true;
  std::vector<std::shared_ptr<Job>> jobs;
  {
    const std::lock_guard lock(jobs_mutex_);
    for (const std::weak_ptr<Job>& job : jobs_) jobs.push_back(job.lock());
  }
  std::erase(jobs, nullptr);
  for (const auto& job : jobs) scheduler_->Retire(*job);
  for (const auto& job : jobs) scheduler_->Cancel(*job);
  for (const auto& job : jobs) static_cast<void>(scheduler_->Wait(*job, std::nullopt));

  bool last = scheduler_ != nullptr;
  if (ordered_) {
    const std::lock_guard lock(family_->mutex);
    last = --family_->ordered_runners == 0;
    if (last) family_->ordered.reset();
  }
  if (last) scheduler_->Stop();
  buffers_.Clear();
  const std::lock_guard turn(family_->turn);
  lanes_.clear();
}

void Runner::RequireNotForked() const {
  if (!forked()) return;
  Fail(kBad, "the runner was created before a fork, and its threads are gone; create another");
}

BufferTable& Runner::buffers() {
  RequireNotForked();
  return buffers_;
}

std::unique_lock<std::mutex> Runner::Configure() {
  RequireNotForked();
  return std::unique_lock(mutex_);
}

Runner::Lane Runner::Enter(int lane) {
  if (lane == 0) return {*lanes_[0], std::unique_lock(family_->turn)};
  if (!lanes_[lane]) lanes_[lane] = ValueOrThrow(Instance::Create(model_, options_));
  return {*lanes_[lane], {}};
}

// Compiles for the layout's inputs unless that has been tried, and describes the outputs.
const Status& Runner::Settle() {
  if (prepared_) return *prepared_;
  Layout layout = *layout_;
  bool ordered = may_have_state_;
  const Status status = Catch([&] {
    const Lane lane = Enter(0);
    runtime::Session& session = SessionOf(lane.instance);
    for (int i = 0; i < layout.input_count; ++i) session.Resize(i, layout.terminals[i].info.shape);
    const runtime::Executor& executor = session.Prepare();
    const runtime::Plan& plan = executor.plan();
    if (!plan.guards.empty()) return;  // Other data may take other paths.
    for (int i = 0; i < lane.instance.output_count(); ++i) {
      Terminal& output = layout.terminals[layout.input_count + i];
      output.info.shape = plan.graph.outputs[i].shape;
      output.fixed = session.HasFixedShape(i) && !output.is_string();
      output.bounded = !output.is_string();
    }
    layout.stages = Stages::For(plan, static_cast<int>(lanes_.size()));
    // One signature may only set up the variables of another.
    const tflite::Model& file = CompiledOf(model_)->file();
    ordered = hosted_ || executor.stateful() ||
              (file.signatures.size() > 1 && runtime::HasVariables(file));
  });
  if (!scheduler_) StartScheduler(ordered);
  layout_ = std::make_shared<Layout>(std::move(layout));
  return prepared_.emplace(status);
}

void Runner::StartScheduler(bool ordered) {
  if (!ordered) {
    scheduler_ = Scheduler::Start(static_cast<int>(lanes_.size()), false);
    return;
  }
  const std::lock_guard lock(family_->mutex);
  if (!family_->ordered) family_->ordered = Scheduler::Start(1, true);
  scheduler_ = family_->ordered;
  ++family_->ordered_runners;
  ordered_ = true;
}

void Runner::Prepare() {
  const auto lock = Configure();
  if (prepared_ && !prepared_->ok()) prepared_.reset();
  ThrowIfFailed(Settle());
}

bool Runner::IsOrdered() {
  const auto lock = Configure();
  Settle();
  return ordered_;
}

void Runner::ResetState() {
  RequireNotForked();
  ThrowIfFailed(Enter(0).instance.ResetState());
}

Terminal Runner::Describe(Direction direction, int position) {
  const auto lock = Configure();
  return layout_->terminals[layout_->Index(direction, position)];
}

void Runner::Resize(int position, const Shape& shape) {
  const auto lock = Configure();
  Layout layout = *layout_;
  Terminal& input = layout.terminals[layout.Index(Direction::kInput, position)];
  if (input.info.shape == shape) return;
  input.RequireValid(shape);
  input.info.shape = shape;
  layout.stages = nullptr;
  for (Terminal& output : std::span(layout.terminals).subspan(layout.input_count)) {
    output.fixed = output.bounded = false;
  }
  layout_ = std::make_shared<Layout>(std::move(layout));
  prepared_.reset();
}

// The back end's needs. Where it has a choice of types, it goes along with `wanted` if it can.
Attributes Runner::NeedsOf(const Terminal& terminal, const Attributes& wanted) const {
  const auto choose = [](const std::optional<std::string>& type, const auto& types) {
    return !type || std::ranges::count(types, *type) > 0 ? type : types.at(0);
  };
  Attributes result = {.buffer_type = choose(wanted.buffer_type, needs().buffer_types),
                       .fence_type = choose(wanted.fence_type, needs().fence_types)};
  const size_t alignment = std::lcm(needs().alignment, terminal.element_alignment());
  if (alignment > 1 || wanted.alignment) result.alignment = alignment;
  if (needs().padding > 1 || wanted.padding) result.padding = needs().padding;
  if (terminal.bounded && !terminal.is_string()) {
    const size_t padding = Merge(wanted, result).merged.padding.value_or(needs().padding);
    result.size = Padded(terminal.info.bytes(), padding);
  }
  return result;
}

Reconciliation Runner::Reconcile(Direction direction, int position, const Attributes& wanted) {
  const auto lock = Configure();
  const size_t index = layout_->Index(direction, position);
  if (direction == Direction::kOutput) ThrowIfFailed(Settle());
  return Merge(wanted, NeedsOf(layout_->terminals[index], wanted));
}

void Runner::SetAttributes(Direction direction, int position, const Attributes& attributes) {
  const auto lock = Configure();
  const size_t index = layout_->Index(direction, position);
  if (direction == Direction::kOutput) ThrowIfFailed(Settle());
  Layout layout = *layout_;
  Terminal& terminal = layout.terminals[index];
  try {
    if (attributes.buffer_type)
      RequireType("buffer", *attributes.buffer_type, needs().buffer_types);
    if (attributes.fence_type) RequireType("fence", *attributes.fence_type, needs().fence_types);
    const Attributes missing = Uncovered(attributes, NeedsOf(terminal, attributes));
    if (missing != Attributes() && attributes != Attributes{.fence_type = attributes.fence_type}) {
      Fail(kBad, "the attributes {} do not cover the back end's needs, {}; reconcile them first",
           ToString(attributes), ToString(missing));
    }
  } catch (const Error& error) {
    throw error.At(terminal.Describe());
  }
  terminal.attributes = attributes;
  layout_ = std::make_shared<Layout>(std::move(layout));
}

std::shared_ptr<Job> Runner::CreateJob() {
  auto lock = Configure();
  Settle();
  auto job = std::make_shared<Job>(shared_from_this(), scheduler_, layout_);
  lock.unlock();
  const std::lock_guard jobs_lock(jobs_mutex_);
  job->set_listing(jobs_.insert(jobs_.end(), job));
  return job;
}

void Runner::Forget(JobList::iterator job) {
  const std::lock_guard lock(jobs_mutex_);
  jobs_.erase(job);
}

}  // namespace twite::async
