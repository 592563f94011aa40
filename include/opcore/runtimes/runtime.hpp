#pragma once

#include <opcore/runtimes/exports.hpp>
#include <opcore/runtimes/process_memory.hpp>
#include <opcore/runtimes/source_frames.hpp>
#include <opcore/unwind/walk_guide.hpp>

namespace opcore::detail {

/// The user-mode stack of one sample, on its way from native frames to source frames.
struct native_stack {
  const user_state& sampled;
  /// Innermost first. `registers` has an entry for each, and is to be kept so.
  std::vector<frame> frames{};
  std::vector<register_set> registers{};
  stack_end end = stack_end::complete;
};

/// What a runtime needs of the recording.
struct runtime_context {
  opcore::catalog& catalog;
  source_frames& sources;
  effect_decoder decode = nullptr;  ///< May be null.
  /// The native function that holds a frame; null if it has no name.
  std::function<const symbol*(frame)> function_at{};
};

/// A language's runtime in one process. `translate` puts source frames in place of the native
/// frames that ran them. Each must be proven; where one is not, it cuts the stack and says why.
///
/// One whose generated code has a frame layout of its own also has `step`, for `walk_guide`.
template <class R>
concept Runtime = requires(R& runtime, native_stack& stack, runtime_context& context) {
  runtime.translate(stack, context);
};

template <class R>
concept UnwindingRuntime = Runtime<R> &&
    requires(R& runtime, const generated_frame& callee, const user_state& sampled,
             runtime_context& context) {
  { runtime.step(callee, sampled, context) } -> std::same_as<std::optional<guided_step>>;
};

/// The warning for a runtime whose stacks stay native.
inline notice native_only(std::string_view language, const std::string& cause, std::string remedy) {
  return {std::string{language} + " functions are not shown, because " + cause, std::move(remedy)};
}

inline notice memory_is_forbidden(std::string_view language) {
  return native_only(language, "the process's memory may not be read",
                     "Run operf with sudo, or let it start the command itself.");
}

}  // namespace opcore::detail
