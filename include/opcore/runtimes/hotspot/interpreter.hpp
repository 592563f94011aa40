#pragma once

#include <opcore/runtimes/hotspot/methods.hpp>

namespace opcore::detail::hotspot {

/// The template interpreter: what each piece of its code does, and how its frames are laid out.
class interpreter {
 public:
  static constexpr bool is_arm = host_architecture == architecture::aarch64;
  // Words below the frame pointer.
  static constexpr std::uint64_t sender_sp = 1;
  static constexpr std::uint64_t last_sp = 2;  ///< Not 0 only while the frame calls Java code.
  static constexpr std::uint64_t method_slot = 3;
  static constexpr std::uint64_t bytecode_slot = is_arm ? 9 : 8;
  static constexpr std::uint64_t fixed_words = bytecode_slot + 1;
  // Registers, by their DWARF numbers.
  static constexpr std::size_t bytecode_register = is_arm ? 22 : 13;
  static constexpr std::size_t method_register = is_arm ? 12 : 3;

  enum class stage : std::uint8_t { body, entry, exit };

  interpreter(process_memory& memory, const vm_structs& vm)
      : memory_{memory},
        vm_{vm},
        queue_{memory.word(vm["AbstractInterpreter::_code"])},
        start_{memory.word(queue_ + vm["StubQueue::_stub_buffer"])} {
    read_new_pieces();
  }

  [[nodiscard]] bool is_empty() const { return stages_.empty(); }

  /// A JVM generates its interpreter as it starts, and may have been at that when we last looked.
  bool contains(std::uint64_t pc) try {
    if (end_ <= pc && pc < limit_) read_new_pieces();
    return start_ <= pc && pc < end_;
  } catch (const malformed&) {
    return false;
  }

  /// For an address that it `contains`.
  [[nodiscard]] stage stage_at(std::uint64_t pc) const { return last_up_to(stages_, pc)->second; }

 private:
  void read_new_pieces() {
    constexpr std::size_t most_pieces = 1024;
    limit_ = start_ + memory_.get<std::uint32_t>(queue_ + vm_["StubQueue::_buffer_limit"]);
    const std::uint64_t end =
        start_ + memory_.get<std::uint32_t>(queue_ + vm_["StubQueue::_queue_end"]);
    for (std::size_t i = 0; end_ < end && i < most_pieces && stages_.size() < most_pieces; ++i) {
      const std::string what =
          memory_.c_string(memory_.word(end_ + vm_["InterpreterCodelet::_description"]));
      const auto size = memory_.get<std::uint32_t>(end_ + vm_["InterpreterCodelet::_size"]);
      stages_[end_] = what.starts_with("method entry point") ? stage::entry
                      : what.ends_with("return") || what.starts_with("return_") ||
                              what.starts_with("throw exception entry")
                          ? stage::exit
                          : stage::body;
      end_ += size;
    }
  }

  process_memory& memory_;
  const vm_structs& vm_;
  std::uint64_t queue_;
  std::uint64_t start_;
  std::uint64_t end_ = start_;
  std::uint64_t limit_ = 0;  // Of the buffer into which it is generated.
  std::map<std::uint64_t, stage> stages_;
};

}  // namespace opcore::detail::hotspot
