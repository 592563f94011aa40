#pragma once

#include <opcore/object/elf/markers.hpp>
#include <opcore/record/events/tracefs.hpp>
#include <opcore/record/probes/images.hpp>
#include <opcore/symbols/demangle.hpp>

namespace opcore::detail {

/// The parts of a `--probe`. The colons in `a::b` and `f[abi:cxx11]` do not separate.
inline std::vector<std::string> split_probe(std::string_view text) {
  std::vector<std::string> parts(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "::") {
      parts.back() += text.substr(i++, 2);
    } else if (text[i] == ':' && !parts.back().ends_with("[abi")) {
      parts.emplace_back();
    } else {
      parts.back() += text[i];
    }
  }
  return parts;
}

/// A function's name as people type it: without return type, parameters, ABI tag, anonymous
/// namespace, or the suffix that a compiler gives to a specialised copy.
inline std::string bare_function_name(std::string name) {
  for (const char* suffix : {" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm."})
    name.resize(std::min(name.size(), name.find(suffix)));
  for (std::size_t at = 0; (at = name.find("[abi:")) != std::string::npos;)
    name.erase(at, std::min(name.find(']', at), name.size()) - at + 1);
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed)) != std::string::npos;)
    name.erase(at, unnamed.size());
  // The position of the bracket that the one at `end` closes.
  const auto opening = [&](std::size_t end, char open) {
    int depth = 0;
    for (std::size_t at = end + 1; at-- > 0;)
      if ((depth += name[at] == name[end] ? 1 : name[at] == open ? -1 : 0) == 0) return at;
    return name.size();
  };
  const std::size_t last = name.rfind(')');
  if (last == std::string::npos || name.find_first_of(".:", last) != std::string::npos) return name;
  name.resize(opening(last, '('));
  // Only a template's name holds its return type.
  if (!name.ends_with('>') || name.find("operator") != std::string::npos) return name;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ' ') return name.substr(at + 1);
    if (name[at] == '>' || name[at] == ')')
      at = std::min(at, opening(at, name[at] == '>' ? '<' : '('));
  }
  return name;
}

/// The functions and markers that the user's `--probe` flags mean.
class probe_choice {
 public:
  struct of_image {
    probe_image* image;
    std::map<elf_address, std::string> functions{};  ///< By start, with the name that matched.
    std::map<elf_address, marker> markers{};
    /// Functions that were inlined everywhere and have no symbol, with their names.
    std::map<const inlined_copies::function*, std::string> only_inlined{};
  };

  explicit probe_choice(probe_images& images) : images_{images} {}

  /// Throws unless it matches something.
  void add(const std::string& text) {
    std::vector<std::string> parts = split_probe(text);
    const bool is_marker = parts.size() > 1 && parts[0] == "usdt";
    if (is_marker) parts.erase(parts.begin());
    if (parts.size() > 3 || std::ranges::count(parts, "") != 0)
      throw error{"'" + text + "' is not a probe", "",
                  "Write [IMAGE:]FUNCTION, or [IMAGE:]PROVIDER:MARKER."};
    near_names_.clear();
    is_indirect_ = false;
    const std::string& name = parts.back();
    const auto functions = [&](probe_image* in) { return add_functions(in, name); };
    const auto markers = [&](probe_image* in) {
      return add_markers(in, parts.size() > 1 ? parts[parts.size() - 2] : "*", name);
    };
    if (parts.size() == 1 && !is_marker && search(functions)) return;
    if (parts.size() == 2 && !is_marker && search(images_.called(parts[0]), functions)) return;
    if (parts.size() == 3 ? search(images_.called(parts[0]), markers) : search(markers)) return;
    // Last, since a header's inline wrapper often has the name of a library's function.
    const auto inlined = [&](probe_image* in) {
      return add_only_inlined(in, name, c_wrappers::included);
    };
    if (!is_marker && !is_indirect_) {
      if (parts.size() == 1 && images_.program() != nullptr && inlined(images_.program())) return;
      if (parts.size() == 2 && search(images_.called(parts[0]), inlined)) return;
    }
    throw failure(text, parts);
  }

  std::vector<of_image> chosen;

 private:
  /// External functions of C that are only inlined. Beside a symbol of that name, they wrap it.
  enum class c_wrappers : std::uint8_t { included, excluded };

  template <class Add>
  static bool search(const std::vector<probe_image*>& images, Add add) {
    return std::ranges::count_if(images, add) != 0;
  }

  /// The libraries only if the program has no match, so that `*` means the program's own code.
  template <class Add>
  bool search(Add add) {
    return (images_.program() != nullptr && add(images_.program())) ||
           search(images_.libraries(), add);
  }

  of_image& entry_for(probe_image* image) {
    if (const elf_file& elf = image->code->elf();
        elf.machine() != host_architecture || !elf.is_64_bit())
      throw error{"only 64-bit code for this machine can be probed", image->path,
                  "Leave out --probe."};
    const auto known = std::ranges::find(chosen, image, &of_image::image);
    return known != chosen.end() ? *known : chosen.emplace_back(of_image{image});
  }

  /// Visits each name of each function, and whether it is one that the loader resolves.
  template <class Visit>
  static void for_each_function(binary& code, Visit visit) {
    std::set<elf_address> seen;
    for (const elf_file* owner : {&code.elf(), code.debug_file()}) {
      if (owner == nullptr) continue;
      for_each_symbol(*owner, [&](const Elf64_Sym& raw, std::string_view name) {
        if (const unsigned type = ELF64_ST_TYPE(raw.st_info);
            type == STT_FUNC || type == STT_GNU_IFUNC)
          visit(*seen.insert({raw.st_value}).first, unversioned(name), type == STT_GNU_IFUNC);
      });
    }
    for (const elf_symbols::entry& each : code.symbols().entries())
      if (each.is_function && seen.insert(each.start).second)
        visit(each.start, unversioned(each.name), false);
    if (const go_table* go = code.go())
      for (auto each = go->find(go->start()); each; each = go->find(each->end))
        if (!seen.contains(each->start)) visit(each->start, each->name, false);
  }

  /// A glob sees parameters only if it has some, so that `*parse*` does not match by a type.
  static bool means(const std::string& pattern, const std::string& mangled, const std::string& full,
                    const std::string& bare) {
    if (pattern == mangled || pattern == full) return true;
    if (pattern.starts_with("_Z") || pattern.starts_with("_R")) return matches(pattern, mangled);
    if (pattern.find('(') != std::string::npos && matches(pattern, full)) return true;
    if (full.starts_with(pattern + "(")) return true;
    return matches(pattern, bare) || (bare.ends_with('>') && bare.starts_with(pattern + "<"));
  }

  bool add_functions(probe_image* image, const std::string& pattern) {
    bool found = false;
    for_each_function(*image->code, [&](elf_address at, std::string_view name, bool is_indirect) {
      // A function's cold part is jumped to, and never called.
      if (name.ends_with(".cold") || name.find(".cold.") != std::string_view::npos) return;
      if (name.starts_with("go:")) return;  // Go's linker puts data among the code.
      const std::string full = demangled(name);
      const std::string bare = bare_function_name(full);
      if (!means(pattern, std::string{name}, full, bare)) {
        if (bare.size() <= pattern.size() + 4 || bare.ends_with("::" + pattern))
          near_names_.insert(bare);
      } else if (is_indirect) {
        is_indirect_ = true;
      } else if (image->code->elf().code_section_at(at) != nullptr) {
        entry_for(image).functions.try_emplace(at, name);
        found = true;
      }
    });
    if (found) add_only_inlined(image, pattern, c_wrappers::excluded);
    return found;
  }

  /// A glob means only functions with a symbol, or `*` would probe every inlined accessor.
  bool add_only_inlined(probe_image* image, const std::string& pattern, c_wrappers wrappers) {
    if (pattern.find_first_of("*?[") != std::string::npos) return false;
    bool found = false;
    for (const inlined_copies::function& each : image->inlined().functions()) {
      if (each.has_own_code || each.copies.empty()) continue;
      const bool is_mangled = !each.linkage_name.empty();
      if (!is_mangled && (each.is_member || (each.is_external && wrappers == c_wrappers::excluded)))
        continue;
      // Demangling is slow, and a name that fits has the function's plain name in it.
      if (pattern.find(each.name.substr(0, each.name.find('<'))) == std::string::npos) continue;
      const std::string symbol{is_mangled ? each.linkage_name : each.name};
      const std::string full = demangled(symbol);
      if (!means(pattern, symbol, full, bare_function_name(full))) continue;
      entry_for(image).only_inlined.try_emplace(&each, full);
      found = true;
    }
    return found;
  }

  bool add_markers(probe_image* image, const std::string& provider, const std::string& name) {
    bool found = false;
    for (const marker& each : markers_of(image->code->elf())) {
      if (!matches(provider, each.provider)) continue;
      near_names_.insert(each.name);
      if (!matches(name, each.name)) continue;
      entry_for(image).markers.try_emplace(each.at, each);
      found = true;
    }
    return found;
  }

  error failure(const std::string& text, const std::vector<std::string>& parts) {
    const std::string& name = parts.back();
    if (is_indirect_)
      return error{"'" + text + "' only stands for a variant that the loader picks for the CPU", "",
                   "Probe the variants, as in '__" + name + "_*'. That takes the debug symbols."};
    if (parts.size() == 2 && tracefs{}.id_of(parts[0], name))
      return error{"'" + text + "' is a tracepoint of the kernel", "",
                   "Record it as an event: operf -e " + text};
    if (parts.size() > 1 && near_names_.empty() && images_.called(parts[0]).empty())
      return error{fmt::format("no image or provider of markers is called '{}'", parts[0]), "",
                   "Give the path of a file that the program loads or runs later."};
    const auto scoped = std::ranges::find_if(
        near_names_, [&](const std::string& each) { return each.ends_with("::" + name); });
    return error{"no function or marker matches '" + text + "'", "",
                 (scoped != near_names_.end() ? "Did you mean '" + *scoped + "'? "
                                              : suggestion(name, near_names_)) +
                     "A function that was stripped cannot be probed, and one that was inlined "
                     "everywhere needs debug information and its name in full. For a file that the "
                     "program loads or runs later, write PATH:NAME."};
  }

  probe_images& images_;
  std::set<std::string> near_names_;
  bool is_indirect_ = false;
};

}  // namespace opcore::detail
