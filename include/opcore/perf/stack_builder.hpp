#pragma once

#include <opcore/model/stack_end.hpp>
#include <opcore/perf/kernel_space.hpp>
#include <opcore/perf/path_index.hpp>
#include <opcore/perf/process_tracker.hpp>
#include <opcore/perf/sample_record.hpp>

namespace opcore::detail {

/// What this folder needs from someone who can read the profiled code.
template <class Code>
concept CodeReader = requires(Code& code, image& found, const mapping_record& mapped,
                              const user_state& user, const address_space& space,
                              std::vector<frame>& frames) {
  // Completes an image's identity before it enters the catalog.
  code.identify(found, mapped);
  code.on_mapped(image_id{}, mapped);
  // Appends the user frames, innermost first.
  { code.unwind(user, space, frames) } -> std::same_as<stack_end>;
};

/// Joins a sample's kernel and user frames into one interned stack.
template <CodeReader Code>
class stack_builder {
 public:
  stack_builder(catalog& catalog, kernel_space& kernel, Code& code, std::vector<sample>& samples)
      : catalog_{catalog}, kernel_{kernel}, code_{code}, samples_{samples} {}

  stack_id build(sample_record& sampled, const perf_event_attr& attr, unsigned mode,
                 const process_tracker::process& owner) {
    find_frames(sampled, attr, mode, owner);
    return intern_now();
  }

  /// The same for the sample that is added next. If it gives the empty stack, `settle` fills in the
  /// true one. While a few more are unwound, the memory that its lookup needs arrives.
  [[gnu::always_inline]] stack_id build_soon(sample_record& sampled, const perf_event_attr& attr,
                                             unsigned mode, const process_tracker::process& owner) {
    if (mode == PERF_RECORD_MISC_USER && !sampled.has_callchain && sampled.user.registers.empty()) {
      const auto place = owner.space.locate(sampled.ip);
      return paths_.intern(place ? *place : unmapped(sampled.ip));
    }
    find_frames(sampled, attr, mode, owner);
    if (frames_.size() == 1) return paths_.intern(frames_.front());
    if (begun_ - settled_ == waiting_.size()) settle_oldest();
    waiting_stack& latest = waiting_[begun_++ % waiting_.size()];
    latest.sample = samples_.size();
    latest.path.frames.swap(frames_);
    paths_.prepare(latest.path);
    return stack_id::empty;
  }

  void settle() {
    while (settled_ != begun_) settle_oldest();
  }

  /// The innermost `depth` of the kernel's frames, and nothing above them.
  stack_id build_in_kernel(const sample_record& sampled, std::size_t depth) {
    frames_.clear();
    add_kernel_frames(sampled);
    frames_.resize(depth);
    return intern_now();
  }

 private:
  struct waiting_stack {
    std::size_t sample = 0;
    path_index::path path;
  };

  static frame unmapped(runtime_address at) { return {image_id::unknown, file_offset{at.value}}; }

  void find_frames(sample_record& sampled, const perf_event_attr& attr, unsigned mode,
                   const process_tracker::process& owner) {
    frames_.clear();
    if (mode >= PERF_RECORD_MISC_HYPERVISOR) return frames_.push_back(unmapped(sampled.ip));
    if (mode == PERF_RECORD_MISC_KERNEL) add_kernel_frames(sampled);
    find_user_chain(sampled, attr);
    if (const word_span chain = sampled.user.chain; attr.precise_ip != 0 &&
                                                    mode == PERF_RECORD_MISC_USER &&
                                                    !chain.empty() && chain[0] != sampled.ip.value)
      sampled.user.precise_address = sampled.ip.value;
    const bool lacks_user_side = sampled.has_callchain && attr.exclude_callchain_user != 0 &&
                                 !sampled.user.copy_requested && owner.app;
    add_user_frames(sampled, owner.space, lacks_user_side);
  }

  void add_kernel_frames(const sample_record& sampled) {
    frames_.push_back(kernel_.locate(sampled.ip));
    const word_span chain = sampled.callchain;
    if (chain.empty() || chain[0] != PERF_CONTEXT_KERNEL) return;
    for (std::size_t i = 2; i < chain.size() && chain[i] < PERF_CONTEXT_MAX; ++i)
      frames_.push_back(kernel_.locate(runtime_address{chain[i] - 1}));
  }

  static void find_user_chain(sample_record& sampled, const perf_event_attr& attr) {
    const word_span chain = sampled.callchain;
    std::size_t markers = 0;
    for (std::size_t i = 0; i < chain.size() && sampled.user.chain.empty(); ++i) {
      if (chain[i] >= PERF_CONTEXT_MAX) ++markers;
      if (chain[i] == PERF_CONTEXT_USER) sampled.user.chain = chain.from(i + 1);
    }
    const std::size_t limit =
        attr.sample_max_stack != 0 ? attr.sample_max_stack : PERF_MAX_STACK_DEPTH;
    sampled.user.chain_at_limit = chain.size() - markers == limit;
  }

  void add_user_frames(const sample_record& sampled, const address_space& space, bool are_missing) {
    const std::size_t kernel_frames = frames_.size();
    stack_end end = sampled.user.chain_at_limit ? stack_end::too_deep : stack_end::complete;
    if (!sampled.user.chain.empty() || !sampled.user.registers.empty())
      end = code_.unwind(sampled.user, space, frames_);
    if (are_missing) end = stack_end::no_copy;
    if (kernel_frames == 0) {
      // With precise sampling the registers are a little later than the sampled instruction.
      frames_.resize(std::max<std::size_t>(frames_.size(), 1));
      if (catalog_[frames_.front().image].kind != image_kind::source)
        frames_.front() = space.locate(sampled.ip).value_or(unmapped(sampled.ip));
    } else if (end == stack_end::bad_frame && frames_.size() == kernel_frames) {
      end = stack_end::in_exec;  // The code that entered the kernel is no longer mapped.
    }
    if (end != stack_end::complete) frames_.push_back(truncation_mark(end));
  }

  void settle_oldest() {
    const waiting_stack& oldest = waiting_[settled_++ % waiting_.size()];
    samples_[oldest.sample].stack = paths_.intern(oldest.path);
  }

  stack_id intern_now() {
    settle();
    path_index::path& spare = waiting_.front().path;
    spare.frames.swap(frames_);
    paths_.prepare(spare);
    return paths_.intern(spare);
  }

  catalog& catalog_;
  kernel_space& kernel_;
  Code& code_;
  std::vector<sample>& samples_;
  std::vector<frame> frames_;
  path_index paths_{catalog_};
  std::array<waiting_stack, 8> waiting_;  // A ring.
  std::size_t begun_ = 0;
  std::size_t settled_ = 0;
};

}  // namespace opcore::detail
