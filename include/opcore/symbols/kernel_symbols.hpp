#pragma once

#include <opcore/base/io/input_file.hpp>
#include <opcore/base/threads.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/symbols/kallsyms.hpp>
#include <opcore/symbols/kernel_files.hpp>

namespace opcore::detail {

/// Names kernel and module code from a symbol list, after checking that it fits the recording.
class kernel_symbols {
 public:
  /// `saved_list` is a copy of /proc/kallsyms; if it is empty, the running kernel's is used.
  explicit kernel_symbols(const std::string& saved_list) : is_saved_{!saved_list.empty()} {
    if (!is_saved_) return;
    const input_file saved{saved_list};
    if (saved.cut_short())
      throw error{"is compressed, and is cut short or damaged", saved.name(), "Copy it again."};
    if (list_.get([&] { return std::make_unique<kallsyms>(saved.read_all()); })->empty())
      throw error{"holds no kernel symbols with addresses", saved.name(),
                  "Save /proc/kallsyms as root, on the boot that was recorded."};
  }

  kernel_symbols(kernel_symbols&&) = default;
  /// A profile may turn out to have no sample in the kernel.
  ~kernel_symbols() {
    if (is_unwanted_) *is_unwanted_ = true;
  }

  /// The recorder's own use: the running kernel is the recorded one.
  void trust_running_kernel() { is_trusted_ = true; }

  /// A module has been loaded, so the list is read again when one is next asked about.
  void forget_modules() { has_old_modules_ = true; }

  /// Takes over a list that has been read.
  void succeed(kernel_symbols& earlier) {
    list_ = std::move(earlier.list_);
    has_old_modules_ = earlier.has_old_modules_;
  }

  /// Starts to read the list on another core.
  void prefetch(const image& owner) {
    if (!is_saved_ && !coming_.valid() && owner.symbols.empty() && is_running(owner))
      coming_ = start_on_another_core(
          [flag = is_unwanted_.get()] { return kallsyms::of_running_kernel(*flag); });
  }

  std::optional<symbol> find(const image& owner, file_offset offset) {
    if (owner.kind == image_kind::module && std::exchange(has_old_modules_, false)) list_ = {};
    const auto base = base_for(owner).first;
    return base ? list().find(owner, *base, offset, is_saved_) : std::nullopt;
  }

  /// Why `owner` has no names; empty if it should have some.
  std::string problem(const image& owner) { return base_for(owner).second; }

 private:
  using verdict = std::pair<std::optional<std::uint64_t>, std::string>;

  const kallsyms& list() {
    return *list_.get(
        [&] { return coming_.valid() ? coming_.get() : kallsyms::of_running_kernel(); });
  }

  const verdict& base_for(const image& owner) {
    return memoized(verdicts_, owner.id, [&] { return check(owner); });
  }

  verdict check(const image& owner) {
    const bool is_module = owner.kind == image_kind::module;
    if (!owner.problem.empty()) return {std::nullopt, owner.problem};
    // OProfile stores offsets into the kernel's code, and nothing by which to check a list.
    if (owner.path == "/proc/kallsyms")
      return is_saved_ ? verdict{list().address_of(owner.base_symbol), ""}
                       : verdict{std::nullopt, "OProfile does not store kernel names"};
    if (is_module && owner.base == 0)
      return {std::nullopt, "the recording does not say where it was loaded"};
    if (!is_saved_ && !is_trusted_ && !is_running(owner))
      return {std::nullopt, "it is not the one that is running now"};
    if (list().empty()) return {std::nullopt, "kernel addresses are hidden from this user"};
    if (is_trusted_ || is_module) return {owner.base, ""};
    const auto base = list().address_of(owner.base_symbol);
    if (!base || owner.base == 0)
      return {std::nullopt, "the recording does not say where it was loaded"};
    // The same kernel is loaded elsewhere on each boot. A saved list has no build id, so there
    // the address is the only check.
    if (is_saved_ && *base != owner.base)
      return {std::nullopt, "the symbol list is from another boot or kernel"};
    return {base, ""};
  }

  static bool is_running(const image& owner) {
    return same_build_id(owner.build_id, owner.kind == image_kind::kernel
                                             ? running_kernel_build_id()
                                             : kernel_files::loaded_build_id(owner));
  }

  bool is_saved_;
  bool is_trusted_ = false;
  bool has_old_modules_ = false;
  lazy<kallsyms> list_;
  std::unique_ptr<std::atomic<bool>> is_unwanted_ = std::make_unique<std::atomic<bool>>();
  std::future<std::unique_ptr<kallsyms>> coming_;
  std::map<image_id, verdict> verdicts_;
};

}  // namespace opcore::detail
