#pragma once

#include <memory>
#include <opcore/runtimes/hotspot/vm_structs.hpp>

namespace opcore::detail::hotspot {

/// A Java method.
struct method {
  source_function function;
  std::uint64_t bytecode = 0;
  std::uint32_t bytecode_size = 0;
  std::map<std::uint32_t, std::uint32_t> lines{};  ///< From each bytecode index on.

  /// Before the first bytecode, as while a lock is taken, the index is -1.
  [[nodiscard]] source_line line_at(std::int64_t index) const {
    const auto* found =
        last_up_to(lines, static_cast<std::uint32_t>(std::max<std::int64_t>(index, 0)));
    return {&function, found != nullptr ? found->second : 0};
  }
};

/// `java/util/HashMap` as `java.util.HashMap`. The name of a hidden class, such as a lambda's, ends
/// in an address and perhaps a counter, which are left out so that runs can be compared.
inline std::string class_name(std::string internal) {
  internal.resize(std::min(internal.find("+0x"), internal.size()));
  constexpr std::string_view lambda = "$$Lambda";
  if (const auto at = internal.find(lambda); at != std::string::npos)
    internal.resize(at + lambda.size());
  std::ranges::replace(internal, '/', '.');
  return internal;
}

/// Reads `Method` structures. They live as long as their class, so a late read will do. After a
/// class has been unloaded, another's method may be in its place.
class methods {
 public:
  methods(process_memory& memory, const vm_structs& vm)
      : memory_{memory},
        version_{vm.version()},
        constant_part_{vm["Method::_constMethod"]},
        pool_{vm["ConstMethod::_constants"]},
        size_in_words_{vm["ConstMethod::_constMethod_size"]},
        flags_{vm[version_ >= 21 ? "ConstMethod::_flags._flags" : "ConstMethod::_flags"]},
        code_size_{vm["ConstMethod::_code_size"]},
        name_index_{vm["ConstMethod::_name_index"]},
        code_{vm["ConstMethod"]},
        holder_{vm["ConstantPool::_pool_holder"]},
        pool_length_{vm["ConstantPool::_length"]},
        file_index_{vm["ConstantPool::_source_file_name_index"]},
        pool_entries_{vm["ConstantPool"]},
        class_pool_{vm["InstanceKlass::_constants"]},
        class_name_{vm["Klass::_name"]},
        symbol_length_{vm["Symbol::_length"]},
        symbol_text_{vm["Symbol::_body"]} {}

  /// Null if there is no method at that address. `time` is when the memory was last read anew, in
  /// nanoseconds. Also null at the time when another method turns up there, since the samples up to
  /// then may be of either.
  std::shared_ptr<const method> find(std::uint64_t address, std::uint64_t time) {
    if (known_.size() > most_known) known_.clear();
    if (address % 8 != 0 || address < 4096) return nullptr;
    entry& known = known_[address];
    if (!known.content || known.checked_at != time) check(known, address, time);
    return known.is_present && known.changed_at != time ? known.content : nullptr;
  }

 private:
  static constexpr std::size_t most_known = 500'000;

  struct identity {
    std::uint64_t constant = 0;
    std::uint64_t pool = 0;
    std::string owner{};
    std::string name{};
    std::uint32_t size = 0;

    friend bool operator==(const identity&, const identity&) = default;
  };

  struct entry {
    std::shared_ptr<const method> content{};  ///< The last that was there.
    methods::identity identity{};
    bool is_present = false;
    std::uint64_t read_at = 0;
    std::uint64_t checked_at = 0;
    std::optional<std::uint64_t> changed_at{};
  };

  void check(entry& known, std::uint64_t address, std::uint64_t time) try {
    // The lines cost most to read. Only a new version of the same class can change them alone.
    constexpr std::uint64_t longest_trust = 500'000'000;
    known.checked_at = time;
    const auto found = identify(address);
    known.is_present = found.has_value();
    if (!found || (*found == known.identity && time - known.read_at < longest_trust)) return;
    auto content = read(*found);
    if (known.content && known.content->function.key != content->function.key)
      known.changed_at = time;
    known = {std::move(content), *found, true, time, time, known.changed_at};
  } catch (const malformed&) {
    // What is known stands, if the process has gone.
    known.is_present = known.content != nullptr;
  }

  std::optional<identity> identify(std::uint64_t address) {
    const std::uint64_t constant = memory_.word(address + constant_part_);
    const std::uint64_t pool = memory_.word(constant + pool_);
    const std::uint64_t holder = memory_.word(pool + holder_);
    // A method that has been redefined keeps an older pool of its class.
    if (memory_.word(memory_.word(holder + class_pool_) + holder_) != holder) return std::nullopt;
    identity found{constant, pool, symbol(memory_.word(holder + class_name_)),
                   pool_symbol(pool, memory_.get<std::uint16_t>(constant + name_index_)),
                   memory_.get<std::uint16_t>(constant + code_size_)};
    if (found.owner.empty() || found.name.empty()) return std::nullopt;
    return found;
  }

  std::shared_ptr<const method> read(const identity& of) {
    const auto& [constant, pool, owner, name, size] = of;
    const std::string file = pool_symbol(pool, memory_.get<std::uint16_t>(pool + file_index_));
    auto lines = read_lines(constant, size);
    // Overloads without lines are one function.
    std::uint32_t first_line = lines.empty() ? 0 : lines.begin()->second;
    for (const auto& each : lines) first_line = std::min(first_line, each.second);
    const std::string place = file.empty() || owner.find("+0x") != std::string::npos
                                  ? "[java]"
                                  : owner.substr(0, owner.rfind('/') + 1) + file;
    return std::make_shared<method>(method{{class_name(owner) + "." + name, place, first_line},
                                           constant + code_,
                                           size,
                                           std::move(lines)});
  }

  std::string symbol(std::uint64_t address) {
    constexpr std::uint16_t longest = 1024;
    const auto length = std::min(memory_.get<std::uint16_t>(address + symbol_length_), longest);
    return memory_.c_string(address + symbol_text_, length);
  }

  /// Empty for the index 0.
  std::string pool_symbol(std::uint64_t pool, std::uint32_t index) {
    if (index >= memory_.get<std::uint32_t>(pool + pool_length_))
      throw malformed{"no such constant"};
    return index == 0 ? ""
                      : symbol(memory_.word(pool + pool_entries_ + 8 * std::uint64_t{index}) &
                               ~std::uint64_t{1});
  }

  /// The table follows the bytecodes. Each entry is a step in both numbers.
  std::map<std::uint32_t, std::uint32_t> read_lines(std::uint64_t constant,
                                                    std::uint32_t code_size) {
    std::map<std::uint32_t, std::uint32_t> lines;
    if ((memory_.get<std::uint8_t>(constant + flags_) & 1U) == 0) return lines;
    const std::uint64_t whole =
        8 * std::uint64_t{memory_.get<std::uint32_t>(constant + size_in_words_)};
    const std::string table =
        memory_.read(constant + code_ + code_size,
                     std::min<std::uint64_t>(whole - code_ - code_size, 1U << 18U));
    compressed_stream in{table, version_};
    std::uint32_t index = 0;
    std::uint32_t line = 0;
    while (const std::uint32_t step = in.raw().u8()) {
      index += step == 0xff ? in.difference() : step >> 3U;
      line += step == 0xff ? in.difference() : step & 7U;
      lines.try_emplace(index, line);
    }
    return lines;
  }

  process_memory& memory_;
  int version_;
  std::uint64_t constant_part_, pool_, size_in_words_, flags_, code_size_, name_index_, code_;
  std::uint64_t holder_, pool_length_, file_index_, pool_entries_;
  std::uint64_t class_pool_, class_name_, symbol_length_, symbol_text_;
  boost::unordered_flat_map<std::uint64_t, entry> known_;
};

}  // namespace opcore::detail::hotspot
