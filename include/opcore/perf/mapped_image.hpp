#pragma once

#include <algorithm>
#include <array>
#include <opcore/model/image.hpp>
#include <opcore/perf/record.hpp>

namespace opcore::detail {

/// `[name]` as /proc/modules spells it, from a module's path or bracketed name.
inline std::string module_label(std::string_view path) {
  std::string_view name = base_name(path);
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  std::string label = "[" + std::string{name.substr(0, name.find(".ko"))} + "]";
  std::ranges::replace(label, '-', '_');
  return label;
}

/// Code that the kernel made, such as a BPF program. The record of its loading is all that names
/// it.
inline bool is_kernel_generated(const image& of) {
  return of.kind == image_kind::module && of.created != 0;
}

/// Memory with no file behind it has one of these names.
inline bool is_anonymous(const mapping_record& mapped) {
  constexpr std::array<std::string_view, 7> prefixes{
      "//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[heap]", "[stack", "[anon"};
  return mapped.path.empty() || std::ranges::any_of(prefixes, [&](auto prefix) {
           return mapped.path.starts_with(prefix);
         });
}

/// What a process's mapping record tells of the image behind it.
inline image user_image(const mapping_record& mapped) {
  if (is_anonymous(mapped)) return {.kind = image_kind::anonymous};
  return {.kind = mapped.path == "[vdso]" ? image_kind::vdso : image_kind::file,
          .path = mapped.path,
          .build_id = mapped.build_id};
}

/// perf calls the kernel "[kernel.kallsyms]SYMBOL", and puts that symbol's address in the offset.
inline image kernel_image(const mapping_record& mapped) {
  constexpr std::string_view prefix = "[kernel.kallsyms]";
  if (mapped.path.starts_with(prefix))
    return {.kind = image_kind::kernel,
            .path = "[kernel]",
            .build_id = mapped.build_id,
            .base = mapped.offset.value,
            .base_symbol = mapped.path.substr(prefix.size())};
  return {.kind = image_kind::module,
          .path = module_label(mapped.path),
          .build_id = mapped.build_id,
          .base = mapped.start.value};
}

}  // namespace opcore::detail
