#pragma once

#include <filesystem>
#include <opcore/analysis/detail/frame_table.hpp>
#include <opcore/analysis/detail/names/system_code.hpp>
#include <opcore/base/pattern.hpp>
#include <set>

namespace opcore::detail {

/// Decides which code is the user's own: that which is not the system's or a toolchain's.
class own_code {
 public:
  own_code(const catalog& catalog, text_table& texts, image_names& images,
           const function_table& functions, frame_table& frames)
      : catalog_{catalog}, texts_{texts}, images_{images}, functions_{functions}, frames_{frames} {}

  /// If there are any `globs`, own code is that of the sources and images which they match. One
  /// that starts with `.` or `..` is meant from the current folder.
  void choose(std::vector<std::string> globs) {
    for (std::string& each : globs)
      if (starts_with_any(each + "/", {"./", "../"}))
        each = std::filesystem::absolute(each).lexically_normal().string();
    globs_ = std::move(globs);
  }

  bool is_own(const code_location& at) {
    const auto [entry, is_new] = verdicts_.try_emplace(pack(at.function, at.file));
    if (is_new) entry->second = judge(at);
    has_found_any_ = has_found_any_ || entry->second;
    return entry->second;
  }

  bool is_own(function_id id) {
    return is_candidate(catalog_[functions_[id].image]) && is_own(frames_.origin(id));
  }

  /// Code of a header, crate or package that the toolchain has compiled into some image.
  bool is_library_code(const code_location& at) {
    return is_system_source(texts_[at.file]) && !is_own(at);
  }

  /// The innermost place of a stack that is in own code, inlined frames included.
  std::optional<code_location> innermost(stack_id stack) {
    by_stack_.resize(catalog_.stack_count());
    stack_id decisive = stack;
    while (decisive != stack_id::empty && !by_stack_[index(decisive)] &&
           !in_frame(catalog_.leaf(decisive)))
      decisive = catalog_.caller(decisive);
    const stack_id found = by_stack_[index(decisive)].value_or(decisive);
    for (; stack != decisive; stack = catalog_.caller(stack)) by_stack_[index(stack)] = found;
    return found != stack_id::empty ? in_frame(catalog_.leaf(found)) : std::nullopt;
  }

  /// A program that has no own code counts its executable as own. So this learns which installed
  /// programs, such as interpreters, ran some. Call it before anything else.
  template <class Samples>
  void survey(const Samples& samples, bool with_stacks) {
    std::vector<bool> is_own_image(catalog_.image_count());
    bool has_installed_program = false;
    for (std::size_t i = 0; i < catalog_.task_count(); ++i)
      has_installed_program |= is_system_binary(catalog_[catalog_[task_id(i)].app].path);
    if (!has_installed_program || !globs_.empty()) return;
    for (std::size_t i = 0; i < is_own_image.size(); ++i) {
      const image& each = catalog_[image_id(i)];
      is_own_image[i] = is_users_file(each) || is_users_module(each) ||
                        std::ranges::any_of(each.symbols, [&](auto& named) {
                          return each.kind != image_kind::source && is_generated_code(each) &&
                                 is_users_script(named.second.name);
                        });
    }
    std::vector<bool> has_own(catalog_.stack_count());
    for (std::size_t i = 1; i < has_own.size(); ++i)
      has_own[i] = is_own_image[index(catalog_[catalog_.leaf(stack_id(i))].image)] ||
                   (with_stacks && has_own[index(catalog_.caller(stack_id(i)))]);
    for (const auto& each : samples)
      if (has_own[index(each.raw().stack)]) hosts_.insert(images_.label(each.task().app));
  }

  /// Whether own code was looked for by globs, in vain.
  [[nodiscard]] bool has_missed_globs() const {
    return !globs_.empty() && has_looked_ && !has_found_any_;
  }

 private:
  static bool is_users_file(const image& owner) {
    return owner.kind == image_kind::file && !owner.path.starts_with('[') &&
           !is_system_binary(owner.path);
  }

  /// The text of `python -c` or `node -e` has no file, but neither has code that libraries
  /// generate.
  bool is_users_module(const image& owner) {
    if (owner.kind != image_kind::source) return false;
    if (owner.path != "<string>" && owner.path != "<stdin>" && owner.path != "[eval]")
      return !is_system_module(owner.path);
    for (; !has_users_module_ && images_seen_ < catalog_.image_count(); ++images_seen_) {
      const image& each = catalog_[image_id(images_seen_)];
      has_users_module_ = each.kind == image_kind::source && !is_system_module(each.path);
    }
    return !has_users_module_;
  }

  /// Generated code is the user's if it is named as a Java method, or after a script.
  static bool is_users_script(const std::string& name) {
    if (contains_any(name, {" /", " file:/", ":/"}))
      return !is_installed_path(std::string_view{name}.substr(name.find('/')));
    return !contains_any(name, {" node:", "Builtin:", "Handler:", "RegExp:"}) &&
           name_parts{name}.parts.size() > 1 && !is_system_name(name);
  }

  [[nodiscard]] bool is_chosen(const std::string& path) const {
    return !path.empty() && std::ranges::any_of(globs_, [&](const std::string& glob) {
      return matches_path(glob, path);
    });
  }

  /// Whether an image may hold own code. No debug information is read for the others.
  bool is_candidate(const image& owner) {
    has_looked_ = true;
    if (owner.kind == image_kind::truncated) return false;
    if (!globs_.empty()) return true;
    if (owner.kind != image_kind::file) return !owner.in_kernel() && owner.kind != image_kind::vdso;
    if (is_users_file(owner)) return true;
    for (; tasks_seen_ < catalog_.task_count(); ++tasks_seen_)
      programs_.insert(images_.label(catalog_[task_id(tasks_seen_)].app));
    const text_id label = images_.label(owner.id);
    return programs_.contains(label) && !hosts_.contains(label);
  }

  std::optional<code_location> in_frame(frame_id id) {
    by_frame_.resize(catalog_.frame_count());
    auto& [is_known, found] = by_frame_[index(id)];
    if (std::exchange(is_known, true) || !is_candidate(catalog_[catalog_[id].image])) return found;
    for (const code_location& each : frames_.locations(id))
      if (is_own(each)) return found = each;
    return found;
  }

  bool judge(const code_location& at) {
    const image& owner = catalog_[functions_[at.function].image];
    if (!is_candidate(owner)) return false;
    const std::string& file = texts_[at.file];
    const std::string& name = functions_.name(at.function);
    if (!globs_.empty())
      return is_chosen(file) || (is_chosen(owner.label()) && !is_system_source(file));
    if (owner.kind == image_kind::source) return is_users_module(owner);
    if (!file.empty()) return is_users_source(file, name);
    if (is_generated_code(owner)) return is_users_script(name);
    if (owner.kind != image_kind::file) return !is_system_name(name) && !is_installed_path(name);
    // Beside code that has the user's lines, code without any has come from a static library.
    return (!functions_[at.function].is_named || !is_system_name(name)) && !has_users_lines(owner);
  }

  static bool is_users_source(std::string_view file, std::string_view function) {
    // Go's library is wherever its toolchain is.
    if (file.ends_with(".s"))
      return !contains_any(file, {"runtime/", "internal/", "crypto/", "math/", "syscall/"});
    return !is_system_source(file) && !(file.ends_with(".go") && is_go_library(function));
  }

  bool has_users_lines(const image& owner) {
    const auto [entry, is_new] = has_users_lines_.try_emplace(owner.id);
    for (std::size_t i = 1; is_new && !entry->second && i < catalog_.frame_count(); ++i) {
      if (catalog_[frame_id(i)].image != owner.id) continue;
      const code_location outermost = frames_.locations(frame_id(i)).back();
      entry->second = outermost.file != text_id::empty &&
                      is_users_source(texts_[outermost.file], functions_.name(outermost.function));
    }
    return entry->second;
  }

  const catalog& catalog_;
  text_table& texts_;
  image_names& images_;
  const function_table& functions_;
  frame_table& frames_;
  std::vector<std::string> globs_;
  boost::unordered_flat_map<std::uint64_t, bool> verdicts_;  // By function and file.
  std::vector<std::pair<bool, std::optional<code_location>>> by_frame_;
  std::vector<std::optional<stack_id>> by_stack_;  // The part of each that ends in own code.
  std::map<image_id, bool> has_users_lines_;
  std::set<text_id> programs_;
  std::set<text_id> hosts_;  // Programs that ran own code.
  std::size_t tasks_seen_ = 0;
  std::size_t images_seen_ = 0;
  bool has_users_module_ = false;
  bool has_looked_ = false;
  bool has_found_any_ = false;
};

}  // namespace opcore::detail
