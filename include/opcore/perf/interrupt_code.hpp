#pragma once

#include <boost/container/flat_map.hpp>
#include <opcore/base/address.hpp>
#include <opcore/base/text.hpp>
#include <opcore/model/user_state.hpp>
#include <string_view>

namespace opcore::detail {

/// Tells from a kernel call chain whether the CPU was serving an interrupt.
class interrupt_code {
 public:
  /// Whether the kernel begins to serve an interrupt in that function.
  static bool is_entry(std::string_view name) {
    return starts_with_any(
        name, {"asm_common_interrupt", "asm_spurious_interrupt", "asm_sysvec_", "fred_extint",
               "apic_timer_interrupt", "ret_from_intr", "el1h_64_irq", "el0t_64_irq", "el0t_32_irq",
               "el1_irq", "el0_irq"});
  }

  /// Call for each of the kernel's functions.
  void consider(std::string_view name, runtime_address start, std::uint64_t size) {
    // On its way back an interrupt does work for the thread: it switches tasks and sends signals.
    const bool is_exit =
        starts_with_any(name, {"irqentry_exit", "exit_to_user_mode", "do_notify_resume",
                               "__schedule", "arm64_exit_to_user_mode", "preempt_schedule_irq"});
    if (is_exit || is_entry(name)) functions_[start] = {start + size, !is_exit};
  }

  /// How many frames of `chain`, innermost first, are an interrupt's; 0 if it is not in one.
  [[nodiscard]] std::size_t depth_in(word_span chain, std::uint64_t first_marker) const {
    for (std::size_t i = 0; i < chain.size() && chain[i] < first_marker; ++i) {
      const runtime_address at{chain[i] - (i == 0 ? 0 : 1)};
      auto found = functions_.upper_bound(at);
      if (found != functions_.begin() && at < (--found)->second.end)
        return found->second.is_entry ? i + 1 : 0;
    }
    return 0;
  }

 private:
  struct function {
    runtime_address end;
    bool is_entry = false;
  };

  boost::container::flat_map<runtime_address, function> functions_;
};

}  // namespace opcore::detail
