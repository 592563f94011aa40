#pragma once

#include <opcore/model/imported_code.hpp>
#include <opcore/object/binary.hpp>
#include <opcore/object/elf/vdso.hpp>
#include <opcore/symbols/kernel_files.hpp>

namespace opcore::detail {

/// Opens the file behind each image of one catalog, but only a file that is the one recorded.
class image_store {
 public:
  explicit image_store(search_paths paths)
      : search_{std::make_shared<file_search>(std::move(paths))} {}

  /// Optional, before the first `open`: which release's folders hold the kernel's files. Otherwise
  /// it is the running one.
  void expect_kernel(const std::string& release) { kernel_ = {search_, release}; }
  [[nodiscard]] const kernel_files& kernel() const { return kernel_; }

  [[nodiscard]] const std::shared_ptr<file_search>& search() const { return search_; }

  /// Null if no matching file can be found.
  binary* open(const image& wanted) { return outcome(wanted).code.get(); }

  /// For instructions rather than names. If need be this unpacks the kernel's boot image.
  binary* open_for_code(const image& wanted) {
    binary* usual = open(wanted);
    if (wanted.kind != image_kind::kernel || (usual != nullptr && has_code(usual->elf())))
      return usual;
    const auto& booted =
        memoized(boot_images_, wanted.id, [&] { return kernel_.open_boot_image(wanted); });
    return booted ? booted.get() : usual;
  }

  /// Why `open` gives null.
  const std::string& problem(const image& wanted) { return outcome(wanted).problem.text; }
  const found_file& outcome(const image& wanted) {
    return memoized(slots_, wanted.id, [&] { return find(wanted); });
  }

  /// A warning if files have been opened that no build id vouches for.
  [[nodiscard]] std::vector<notice> doubts() const {
    std::vector<std::string> paths;
    for (const auto& [id, each] : slots_)
      if (each.is_unchecked) paths.push_back(each.code->elf().path());
    if (paths.empty()) return {};
    return {{"the recording lacks the build ids to check these by: " + join(paths, ", "),
             "If they are other builds, their names and lines are wrong. operf records the ids, "
             "and so does 'perf record --buildid-all'."}};
  }

 private:
  found_file find(const image& wanted) {
    if (const auto* why = imported::problem_of(wanted)) return find_imported(wanted, *why);
    if (wanted.in_kernel()) return kernel_.open(wanted);
    if (wanted.kind != image_kind::file && wanted.kind != image_kind::vdso) return {};
    const bool has_identity = !wanted.build_id.empty() || !wanted.content_hash.empty();
    if (!has_identity && !wanted.problem.empty()) return {nullptr, {wanted.problem}};
    std::unique_ptr<elf_file> found;
    bool saw_another = false;
    if (wanted.kind == image_kind::vdso) {
      found = own_vdso();
      if (!found || !same_build_id(wanted.build_id, found->build_id()))
        return {nullptr, {"it belongs to another kernel"}};
    } else {
      found = elf_file::open(wanted.found_at);
      if (!found || !is_recorded_file(*found, wanted))
        found = search_->find_binary(wanted.path, wanted.build_id, [&](const elf_file& candidate) {
          saw_another = true;
          return is_recorded_file(candidate, wanted);
        });
    }
    if (found) return {std::make_shared<binary>(std::move(found), wanted.path, search_)};
    if (saw_another) return {nullptr, {"the file has changed since it was recorded"}};
    return {nullptr,
            {exists(search_->paths().root + wanted.path) ? "the file cannot be read as ELF"
                                                         : "the file is missing"}};
  }

  /// Of the profiles that name their own code, only pprof's have offsets that fit a file.
  found_file find_imported(const image& wanted, const imported::problem& why) {
    auto found = &why == &imported::pprof_without_id && wanted.kind == image_kind::file
                     ? search_->find_supplied(wanted.path, [](const elf_file&) { return true; })
                     : nullptr;
    if (!found) return {nullptr, {std::string{why.text}, why.remedy}};
    return {.code = std::make_shared<binary>(std::move(found), wanted.path, search_),
            .is_unchecked = true};
  }

  static bool is_recorded_file(const elf_file& candidate, const image& wanted) {
    if (!wanted.build_id.empty()) return same_build_id(wanted.build_id, candidate.build_id());
    return !wanted.content_hash.empty() && content_hash(candidate.source()) == wanted.content_hash;
  }

  std::shared_ptr<file_search> search_;
  kernel_files kernel_{search_, ""};
  std::map<image_id, found_file> slots_;
  std::map<image_id, std::shared_ptr<binary>> boot_images_;
};

}  // namespace opcore::detail
