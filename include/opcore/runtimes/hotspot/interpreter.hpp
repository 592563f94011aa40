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

  interpreter(process_memory& memory, const vm_structs& vm) {
    constexpr std::size_t most_pieces = 1024;
    const std::uint64_t queue = memory.word(vm["AbstractInterpreter::_code"]);
    start_ = memory.word(queue + vm["StubQueue::_stub_buffer"]);
    end_ = start_ + memory.get<std::uint32_t>(queue + vm["StubQueue::_queue_end"]);
    for (std::uint64_t at = start_, i = 0; at < end_ && i < most_pieces; ++i) {
      const std::string what =
          memory.c_string(memory.word(at + vm["InterpreterCodelet::_description"]));
      stages_[at] = what.starts_with("method entry point") ? stage::entry
                    : what.ends_with("return") || what.starts_with("return_") ||
                            what.starts_with("throw exception entry")
                        ? stage::exit
                        : stage::body;
      at += memory.get<std::uint32_t>(at + vm["InterpreterCodelet::_size"]);
    }
  }

  [[nodiscard]] bool contains(std::uint64_t pc) const { return start_ <= pc && pc < end_; }

  /// For an address that it `contains`.
  [[nodiscard]] stage stage_at(std::uint64_t pc) const { return last_up_to(stages_, pc)->second; }

 private:
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
  std::map<std::uint64_t, stage> stages_;
};

}  // namespace opcore::detail::hotspot
