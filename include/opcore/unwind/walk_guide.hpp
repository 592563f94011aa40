#pragma once

#include <functional>
#include <opcore/model/stack_end.hpp>
#include <opcore/unwind/machine_state.hpp>
#include <vector>

namespace opcore::detail {

/// The registers of a frame's caller, and where its return address was.
struct caller_state {
  register_set registers{};
  std::optional<std::uint64_t> return_slot{};
  bool lacks_frame = false;  ///< The callee has yet to make it.
};

/// A frame in generated code, for a runtime to unwind.
struct generated_frame {
  std::size_t depth = 0;
  image_id image{};          ///< That of the process's generated code.
  bool interrupted = false;  ///< It may be anywhere in its function, not just at a call.
  const register_set& registers;
  const stack_memory& memory;
  /// Finds the caller by following the instructions, as for code without unwind rules.
  std::function<std::optional<caller_state>()> follow_code;
};

/// A caller, or why there is none. A slot that is beyond the stack copy is still given.
struct guided_step {
  caller_state caller{};
  std::optional<stack_end> end{};
};

/// A language runtime's part in the walk of one stack.
struct walk_guide {
  /// Gives nothing for code that is not the runtime's. It may be asked twice about one frame.
  std::function<std::optional<guided_step>(const generated_frame&)> step{};
  /// Called when the walk has ended, with the reason. It may change the frames, and the reason.
  std::function<stack_end(stack_end)> finish{};
  /// If not, the kernel's chain of frame pointers skips frames of the generated code.
  bool keeps_frame_pointers = true;
  /// Those of each frame, innermost first. Frames from the kernel's chain have none.
  std::vector<register_set> registers{};
};

}  // namespace opcore::detail
