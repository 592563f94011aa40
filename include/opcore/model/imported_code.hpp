#pragma once

#include <opcore/base/text.hpp>
#include <opcore/model/catalog.hpp>

// Other tools' profiles name their code themselves, and say little about its files.
namespace opcore::detail::imported {

/// An `image::problem`, and what gives names all the same. Recordings store the text.
struct problem {
  std::string_view text;
  const char* remedy;
};

inline constexpr problem unnamed_in_pprof{"the pprof file does not name them",
                                          "Record the program with operf."};
inline constexpr problem pprof_without_id{
    "the pprof file has no build id to check it by",
    "Point --image-path or --root at the file that was recorded."};
inline constexpr problem folded_stacks{"folded stacks name no images",
                                       "Record the program with operf."};
inline constexpr problem perf_script{"the text of perf script has only the names that perf found",
                                     "Give opcore the perf.data file itself."};

/// Null for an image that opcore knows by more than another tool's word.
inline const problem* problem_of(const image& owner) {
  for (const problem* each : {&unnamed_in_pprof, &pprof_without_id, &folded_stacks, &perf_script})
    if (owner.problem == each->text) return each;
  return nullptr;
}

/// Folded stacks have counts, and no event or period.
inline bool is_folded(const event& of) {
  return of.name == "samples" && of.unit == weight_unit::count && of.period != 0 &&
         of.stacks == stack_method::imported;
}

/// More than 1 for folded stacks whose counts have decimals.
inline std::uint64_t weight_of_count(const event& of) { return is_folded(of) ? of.period : 1; }

/// The image that perf, or one of opcore's exports, calls `name`. `address` is any in its code.
inline image image_called(std::string_view name, std::uint64_t address, const problem& why) {
  constexpr std::uint64_t kernel_half = std::uint64_t{1} << 63U;
  image found{.path = std::string{name}, .problem = std::string{why.text}};
  const auto as = [&](image_kind kind, std::string path) {
    found.kind = kind;
    found.path = std::move(path);
    return found;
  };
  if (name.empty()) return as(image_kind::unknown, "[unknown]");
  if (name == "[kernel]" || name.starts_with("[kernel.kallsyms]"))
    return as(image_kind::kernel, "[kernel]");
  if (name == "[anon]" || name == "//anon") return as(image_kind::anonymous, "[anon]");
  if (name == "[vdso]") return as(image_kind::vdso, found.path);
  if (!name.starts_with('[')) return found;
  const bool is_module = address >= kernel_half && name != "[vsyscall]" && name != "[unknown]";
  return as(is_module ? image_kind::module : image_kind::unknown, found.path);
}

/// Makes frames for code that comes with its names.
class frame_maker {
 public:
  explicit frame_maker(catalog& catalog) : catalog_{catalog} {}

  /// A frame of the function `name`, which is empty if it is not known. The frame is at `wanted`,
  /// unless other code is there, as that of another process may be.
  frame add(image_id owner, std::optional<file_offset> wanted, std::string_view name,
            std::vector<source_location> lines = {}) {
    const image& held = catalog_[owner];
    const bool is_free = wanted && held.symbol_at(*wanted) == nullptr &&
                         !held.lines.contains(*wanted) &&
                         taken_.try_emplace({owner, *wanted}).second;
    const frame made{owner, is_free ? *wanted : spare_offset(held)};
    if (!name.empty()) catalog_.add(owner, symbol{std::string{name}, made.offset, 1});
    if (!lines.empty()) catalog_.add(made, std::move(lines));
    return made;
  }

  /// For code with no address of its own, as interpreters have: one that no file reaches.
  file_offset spare_offset(const image& owner) {
    while (owner.symbol_at(next_spare_) != nullptr) ++next_spare_.value;
    return {next_spare_.value++};
  }

 private:
  catalog& catalog_;
  boost::unordered_flat_map<frame, bool, frame_hash> taken_;
  // Each frame of an earlier input took at most one, so this input's lie beyond them all.
  file_offset next_spare_{(std::uint64_t{1} << 62U) + catalog_.frame_count()};
};

}  // namespace opcore::detail::imported
