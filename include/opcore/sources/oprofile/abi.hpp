#pragma once

#include <map>
#include <opcore/base/error.hpp>
#include <opcore/base/text.hpp>

namespace opcore::detail::oprofile {

/// The sizes and offsets of a sample file's fields, as a session's `abi` file lists them.
class abi {
 public:
  /// Takes "KEY VALUE" lines. What they leave out is as on a 64-bit machine. Throws `malformed`.
  static abi parse(std::string_view text) {
    constexpr std::uint64_t largest = 4096;
    abi found = native();
    bool has_header_size = false;
    for_each_line(text, [&](std::string_view line) {
      const std::string key{take_word(line)};
      const auto value = parse_number(trim(line));
      if (!value || *value > largest)
        throw malformed{"the line for '" + key + "' has no plausible number"};
      has_header_size = has_header_size || key == "sizeof_struct_opd_header";
      if (found.values_.contains(key)) found.values_[key] = *value;
    });
    if (!has_header_size) throw malformed{"it does not give sizeof_struct_opd_header"};
    return found;
  }

  static abi native() {
    abi made;
    made.values_ = {{"little_endian", 1},
                    {"sizeof_time_t", 8},
                    {"sizeof_struct_opd_header", 72},
                    {"sizeof_odb_descr_t", 32},
                    {"sizeof_odb_node_t", 16},
                    {"offsetof_node_key", 0},
                    {"offsetof_node_value", 8},
                    {"offsetof_descr_size", 0},
                    {"offsetof_descr_current_size", 4},
                    {"offsetof_header_cpu_type", 8},
                    {"offsetof_header_ctr_event", 12},
                    {"offsetof_header_ctr_um", 16},
                    {"offsetof_header_ctr_count", 20},
                    {"offsetof_header_is_kernel", 24},
                    {"offsetof_header_cpu_speed", 32},
                    {"offsetof_header_mtime", 40},
                    {"offsetof_header_cg_to_is_kernel", 48},
                    {"offsetof_header_anon_start", 56},
                    {"offsetof_header_cg_to_anon_start", 64}};
    return made;
  }

  /// Versions 0x11 and 0x12 have fields for Cell processors in the middle of the header.
  static abi before_1_0() {
    return parse(
        "sizeof_struct_opd_header 88\noffsetof_header_anon_start "
        "64\noffsetof_header_cg_to_anon_start 72");
  }

  std::uint64_t operator[](std::string_view key) const { return values_.find(key)->second; }
  [[nodiscard]] bool is_big_endian() const { return (*this)["little_endian"] == 0; }
  [[nodiscard]] std::uint64_t time_size() const { return (*this)["sizeof_time_t"]; }
  friend bool operator==(const abi&, const abi&) = default;

 private:
  std::map<std::string, std::uint64_t, std::less<>> values_;
};

}  // namespace opcore::detail::oprofile
