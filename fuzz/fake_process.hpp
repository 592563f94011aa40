#pragma once

#include <opcore/runtimes/process_memory.hpp>

#include "target.hpp"

namespace opcore::fuzz {

/// The memory of a made-up process: one page that the fuzzer writes, and others above it.
struct fake_process {
  static constexpr std::uint64_t start = 0x10000;
  static constexpr std::size_t fuzzed_size = 4096;

  explicit fake_process(bytes fuzzed = {}, bytes fixed = {})
      : content{fuzzed.substr(0, fuzzed_size)} {
    content.resize(fuzzed_size);
    content += fixed;
  }

  template <class T = std::uint64_t>
  void set(std::uint64_t address, std::type_identity_t<T> value) {
    std::memcpy(&content.at(address - start), &value, sizeof value);
  }
  void set_text(std::uint64_t address, bytes text) {
    content.replace(address - start, text.size(), text);
  }

  [[nodiscard]] detail::process_memory::reader reader() const {
    return [this](std::span<const detail::process_memory::piece> pieces, char* into) {
      std::size_t done = 0;
      for (const auto& [address, size] : pieces) {
        if (address - start > content.size() || size > content.size() - (address - start)) break;
        done += content.copy(into + done, size, address - start);
      }
      return done;
    };
  }

  std::string content;
};

}  // namespace opcore::fuzz
