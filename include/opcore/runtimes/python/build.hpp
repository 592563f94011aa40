#pragma once

#include <fmt/format.h>

#include <opcore/runtimes/runtime.hpp>

namespace opcore::detail::python {

/// Where one version of CPython keeps what a stack is read from: offsets in its structures.
struct layout {
  int minor = 0;
  bool is_free_threaded = false;
  std::uint64_t first_interpreter = 0;
  std::uint64_t next_interpreter = 0;
  std::uint64_t first_thread = 0;
  std::uint64_t next_thread = 8;
  std::uint64_t thread_id = 0;
  /// In a thread state: the innermost frame, or in 3.11 and 3.12 the `_PyCFrame` that holds it.
  std::uint64_t thread_frame = 0;
  std::uint64_t previous_frame = 0;
  std::uint64_t frame_code = 0;
  std::uint64_t frame_position = 0;
  std::uint64_t frame_entry_mark = 0;  ///< `is_entry` in 3.11, and `owner` later.
  std::uint64_t code_file = 0;
  std::uint64_t code_name = 0;  ///< The qualified name, from 3.11.
  std::uint64_t code_lines = 0;
  std::uint64_t code_first_line = 0;
  std::uint64_t code_bytecode = 0;     ///< Up to 3.10, of a pointer to a bytes object.
  std::uint64_t frame_copy_index = 0;  ///< Each thread may run its own copy of the bytecode.
  std::uint64_t code_copies = 0;
  std::uint64_t object_type = 8;
  std::uint64_t object_size = 16;
  std::uint64_t type_name = 24;
  std::uint64_t bytes_content = 32;
  std::uint64_t text_state = 32;
  std::uint64_t ascii_content = 48;
  std::uint64_t wide_content = 72;

  /// Up to 3.10 each Python call is a call of the eval function.
  [[nodiscard]] bool has_inlined_calls() const { return minor >= 11; }
};

/// From the versions' own headers. They do not change between patch releases.
inline layout fixed_layout(int minor) {
  if (minor <= 10)
    return {.minor = minor,
            .first_interpreter = 32,
            .first_thread = 8,
            .thread_id = 176,
            .thread_frame = 24,
            .previous_frame = 24,
            .frame_code = 32,
            .frame_position = minor == 9 ? 104U : 96U,
            .code_file = 104,
            .code_name = 112,
            .code_lines = 120,
            .code_first_line = 40,
            .code_bytecode = 48};
  if (minor == 11)
    return {.minor = 11,
            .first_interpreter = 40,
            .first_thread = 16,
            .thread_id = 152,
            .thread_frame = 56,
            .previous_frame = 48,
            .frame_code = 32,
            .frame_position = 56,
            .frame_entry_mark = 68,
            .code_file = 112,
            .code_name = 128,
            .code_lines = 136,
            .code_first_line = 72,
            .code_bytecode = 184};
  return {.minor = 12,
          .first_interpreter = 40,
          .first_thread = 72,
          .thread_id = 136,
          .thread_frame = 56,
          .previous_frame = 8,
          .frame_position = 56,
          .frame_entry_mark = 70,
          .code_file = 112,
          .code_name = 128,
          .code_lines = 136,
          .code_first_line = 68,
          .code_bytecode = 192,
          .ascii_content = 40,
          .wide_content = 56};
}

/// From 3.13, `_PyRuntime` starts with `_Py_DebugOffsets`: groups of offsets, each led by the size
/// of its structure. Nothing if the table is not as that version's header has it.
inline std::optional<layout> described_layout(int minor, bytes table) {
  // Where each group starts, in words.
  struct groups {
    std::size_t thread, thread_id, frame, code, object, type, bytes_object, text;
  };
  constexpr std::array<groups, 3> by_version{{{19, 24, 28, 34, 44, 46, 64, 67},
                                              {22, 27, 31, 39, 50, 52, 74, 77},
                                              {22, 30, 39, 47, 58, 60, 86, 89}}};
  const groups& at = by_version.at(static_cast<std::size_t>(minor - 13));
  const word_span words{table};
  if (!table.starts_with("xdebugpy") || words.size() < at.text + 4) return std::nullopt;
  const layout found{.minor = minor,
                     .is_free_threaded = words[2] != 0,
                     .first_interpreter = words[5],
                     .next_interpreter = words[8],
                     .first_thread = words[9],
                     .next_thread = words[at.thread + 2],
                     .thread_id = words[at.thread_id],
                     .thread_frame = words[at.thread + 4],
                     .previous_frame = words[at.frame + 1],
                     .frame_code = words[at.frame + 2],
                     .frame_position = words[at.frame + 3],
                     .frame_entry_mark = words[at.frame + 5],
                     .code_file = words[at.code + 1],
                     .code_name = words[at.code + 3],
                     .code_lines = words[at.code + 4],
                     .code_first_line = words[at.code + 5],
                     .code_bytecode = words[at.code + 9],
                     .frame_copy_index = minor >= 14 ? words[at.frame + 7] : 0,
                     .code_copies = minor >= 14 ? words[at.code + 10] : 0,
                     .object_type = words[at.object + 1],
                     .object_size = words[at.bytes_object + 1],
                     .type_name = words[at.type + 1],
                     .bytes_content = words[at.bytes_object + 2],
                     .text_state = words[at.text + 1],
                     .ascii_content = words[at.text + 3],
                     .wide_content = words[at.text + 3] + 16};
  const std::uint64_t header = words[at.object];
  const bool fits =
      found.object_size == header && words[at.text + 2] == header &&
      found.type_name == header + 8 && found.code_bytecode < 512 &&
      std::max({found.code_file, found.code_name, found.code_lines, found.code_first_line,
                found.code_copies, header}) < found.code_bytecode;
  return fits ? std::optional{found} : std::nullopt;
}

/// A file that holds a CPython interpreter.
struct build {
  std::optional<layout> offsets{};  ///< Nothing if its stacks cannot be read.
  notice problem{};
  elf_address runtime{};
  address_range eval{};  ///< The function that runs bytecode.
  std::vector<GElf_Phdr> segments{};

  /// Nothing for any other file.
  static std::optional<build> of(const exports& names) {
    if (!names.find("PyEval_EvalFrameEx")) return std::nullopt;
    const auto state = names.find("_PyRuntime");
    const auto eval = names.find("_PyEval_EvalFrameDefault");
    const std::uint32_t version = version_of(names);
    const int minor = static_cast<int>(version >> 16U & 0xffU);
    const auto refused = [&](const std::string& what) {
      return build{.problem = native_only("Python", names.file().path() + " is " + what,
                                          "opcore reads the releases of CPython 3.9 to 3.15.")};
    };
    if (!state || !eval || version == 0) return refused("older than 3.9");
    if (version >> 24U != 3 || minor > 15 || minor < 9)
      return refused(fmt::format("version {}.{}", version >> 24U, minor));
    if ((version & 0xf0U) < 0xc0) return refused("an alpha or beta version");
    if (names.file().machine() != host_architecture) return refused("for another architecture");
    const auto offsets = minor >= 13
                             ? described_layout(minor, names.file().read(state->start, 1024))
                             : fixed_layout(minor);
    if (!offsets || (minor < 13 && names.find("PyModule_Create2TraceRefs")))
      return refused("a build whose structures differ from the usual ones");
    return build{offsets, {}, state->start, *eval, names.file().segments()};
  }

 private:
  /// As `PY_VERSION_HEX`; 0 before 3.9. The versions before 3.11 are known by what they added.
  static std::uint32_t version_of(const exports& names) {
    if (const auto variable = names.find("Py_Version")) {
      const std::string value = names.file().read(variable->start, 4);
      return value.size() == 4 ? load<std::uint32_t>(value.data()) : 0;
    }
    return names.find("Py_NewRef") ? 0x030a00f0 : names.find("PyFrame_GetCode") ? 0x030900f0 : 0;
  }
};

/// A build, as one process has loaded it.
struct interpreter {
  layout offsets{};
  std::uint64_t runtime = 0;
  std::uint64_t eval_start = 0;
  std::uint64_t eval_end = 0;
  std::uint64_t code_start = 0;
  std::uint64_t code_end = 0;

  /// For a build that has offsets.
  static interpreter of(const build& file, std::uint64_t bias) {
    interpreter made{*file.offsets, file.runtime.value + bias, file.eval.start.value + bias,
                     file.eval.end.value + bias, ~std::uint64_t{0}};
    for (const GElf_Phdr& each : file.segments) {
      if (each.p_type != PT_LOAD || (each.p_flags & PF_X) == 0) continue;
      made.code_start = std::min(made.code_start, each.p_vaddr + bias);
      made.code_end = std::max(made.code_end, each.p_vaddr + each.p_memsz + bias);
    }
    return made;
  }

  [[nodiscard]] bool holds(std::uint64_t address) const {
    return host_machine::code_address(address) - code_start < code_end - code_start;
  }
};

}  // namespace opcore::detail::python
