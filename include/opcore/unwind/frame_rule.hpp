#pragma once

#include <boost/container/static_vector.hpp>
#include <opcore/object/elf/cfi_row.hpp>
#include <vector>

namespace opcore::detail {

/// How to get from one place in code to its caller: all that is worked out once and cached.
struct frame_rule {
  enum class kind : std::uint8_t {
    table,          ///< The image's unwind table says how.
    outermost,      ///< Nothing called it.
    generated,      ///< JIT code, which keeps frame pointers if it can be unwound at all.
    go,             ///< A Go function whose frame is `cfa_offset` bytes.
    go_switch,      ///< A Go function that changes stacks; only its frame record holds, if any.
    signal_return,  ///< The trampoline that ends a signal handler.
    stub,           ///< A PLT stub that the linker gave no rules.
    undescribed,    ///< Other code without rules.
    unavailable,    ///< The image's file is missing, so nothing is known.
  };
  /// The part that a function plays in Go's runtime.
  enum class go_role : std::uint8_t {
    none,
    joins_c,          ///< Between Go and C. Its frame record is on the stack of the other side.
    grows_stack,      ///< `morestack`, which also preempts.
    drops_goroutine,  ///< It hands its goroutine to the scheduler, and never returns.
  };
  struct saved_register {
    std::size_t number;
    register_rule rule;
  };

  /// A register that lies `depth` words below the CFA.
  struct pushed_register {
    std::uint8_t number;
    std::uint8_t depth;
  };

  kind how = kind::unavailable;
  bool is_signal_frame = false;  ///< Its "caller" was interrupted, and made no call.
  bool is_trampoline = false;    ///< It is returned to at its first byte, and never called.
  /// The frame pointer points at the caller's and the return address.
  bool has_frame_record = false;
  bool return_is_in_register = false;
  go_role role = go_role::none;
  std::uint64_t return_column = 0;
  std::uint64_t cfa_register = 0;
  std::int64_t cfa_offset = 0;
  bytes cfa_expression{};
  std::int64_t frame_record_offset = 0;  ///< From the CFA.
  std::vector<saved_register> saved{};
  /// The same with the return address first, if that is all the rule says, as it nearly always is.
  boost::container::static_vector<pushed_register, 12> pushed{};
};

/// What the bytes before a return address say of the call that made it.
struct call_site {
  bool is_call = false;
  std::optional<std::int64_t> distance{};  ///< From the return address to a direct call's target.
};

}  // namespace opcore::detail
