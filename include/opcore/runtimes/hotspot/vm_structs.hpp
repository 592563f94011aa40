#pragma once

#include <fmt/format.h>

#include <map>
#include <opcore/runtimes/runtime.hpp>

namespace opcore::detail::hotspot {

/// A file that holds a HotSpot virtual machine, which describes its own structures for debuggers.
struct build {
  std::map<std::string, elf_address> variables{};  ///< Without the prefix `gHotSpotVM`.
  std::vector<GElf_Phdr> segments{};
  std::string path{};

  /// Nothing for any other file.
  static std::optional<build> of(const exports& names) {
    if (!names.find("gHotSpotVMStructs") || names.file().machine() != host_architecture)
      return std::nullopt;
    build made{{}, names.file().segments(), names.file().path()};
    for (const std::string name :
         {"Structs", "StructEntryArrayStride", "StructEntryTypeNameOffset",
          "StructEntryFieldNameOffset", "StructEntryIsStaticOffset", "StructEntryOffsetOffset",
          "StructEntryAddressOffset", "Types", "TypeEntryArrayStride", "TypeEntryTypeNameOffset",
          "TypeEntrySizeOffset"})
      if (const auto found = names.find(("gHotSpotVM" + name).c_str()))
        made.variables[name] = found->start;
    return made;
  }
};

/// That description, read from a running process.
class vm_structs {
 public:
  /// Throws `malformed`.
  vm_structs(process_memory& memory, const build& file, std::uint64_t bias) {
    constexpr std::size_t most_entries = 8192;
    const auto variable = [&](const char* name) {
      const elf_address* found = find_value(file.variables, name);
      if (found == nullptr) throw malformed{fmt::format("it lacks gHotSpotVM{}", name)};
      return memory.word(found->value + bias);
    };
    const auto column = [&](std::uint64_t entry, const char* name) {
      return memory.word(entry + variable(name));
    };
    std::uint64_t entry = variable("Structs");
    for (std::size_t i = 0; i < most_entries && column(entry, "StructEntryTypeNameOffset") != 0;
         ++i, entry += variable("StructEntryArrayStride")) {
      const bool is_static =
          memory.get<std::int32_t>(entry + variable("StructEntryIsStaticOffset")) != 0;
      values_[memory.c_string(column(entry, "StructEntryTypeNameOffset")) +
              "::" + memory.c_string(column(entry, "StructEntryFieldNameOffset"))] =
          column(entry, is_static ? "StructEntryAddressOffset" : "StructEntryOffsetOffset");
    }
    entry = variable("Types");
    for (std::size_t i = 0; i < most_entries && column(entry, "TypeEntryTypeNameOffset") != 0;
         ++i, entry += variable("TypeEntryArrayStride"))
      values_[memory.c_string(column(entry, "TypeEntryTypeNameOffset"))] =
          column(entry, "TypeEntrySizeOffset");
    version_ = memory.get<std::int32_t>((*this)["Abstract_VM_Version::_vm_major_version"]);
  }

  [[nodiscard]] int version() const { return version_; }

  /// For `Type::field` its offset, or its address if it is static. For `Type` its size.
  std::uint64_t operator[](std::string_view name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw malformed{fmt::format("it does not describe {}", name)};
    return found->second;
  }

  /// Whether a boolean -XX option is on.
  bool is_set(process_memory& memory, std::string_view option) const {
    const vm_structs& vm = *this;
    const std::uint64_t count = std::min<std::uint64_t>(memory.word(vm["JVMFlag::numFlags"]), 8192);
    for (std::uint64_t i = 0; i + 1 < count; ++i) {
      const std::uint64_t flag = memory.word(vm["JVMFlag::flags"]) + i * vm["JVMFlag"];
      if (memory.c_string(memory.word(flag + vm["JVMFlag::_name"])) == option)
        return memory.get<char>(memory.word(flag + vm["JVMFlag::_addr"])) != 0;
    }
    return false;
  }

 private:
  std::map<std::string, std::uint64_t, std::less<>> values_;
  int version_ = 0;
};

/// Reads HotSpot's compressed integers, UNSIGNED5. From JDK 20 the encoding avoids the byte 0.
class compressed_stream {
 public:
  compressed_stream(bytes data, int version) : in_{data}, excluded_{version >= 20 ? 1U : 0U} {}

  byte_cursor& raw() { return in_; }

  std::uint32_t number() {
    constexpr std::uint32_t first_continued = 192;
    std::uint32_t sum = 0;
    for (unsigned i = 0;; ++i) {
      const std::uint32_t byte = in_.u8();
      sum += (byte - excluded_) << (6 * i);
      if (byte < first_continued || i == 4) return sum;
    }
  }

  /// It wraps around, as a difference does when it is added.
  std::uint32_t difference() {
    const std::uint32_t value = number();
    return value >> 1U ^ -(value & 1U);
  }

 private:
  byte_cursor in_;
  std::uint32_t excluded_;
};

}  // namespace opcore::detail::hotspot
