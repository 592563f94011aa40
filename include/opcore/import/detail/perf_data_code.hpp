#pragma once

#include <opcore/base/host.hpp>
#include <opcore/import/detail/perf_data_file_history.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/sources/perf_data/header.hpp>
#include <opcore/symbols/image_store.hpp>
#include <opcore/symbols/jit_tracker.hpp>
#include <opcore/unwind/unwinder.hpp>

namespace opcore::detail {

/// The `CodeReader` for perf.data: finds the recorded code among this machine's files.
class perf_data_code {
 public:
  perf_data_code(catalog& catalog, perf_data::header& header, const input_file& input,
                 const search_paths& paths, effect_decoder decode = nullptr)
      : catalog_{catalog}, header_{header}, input_{input}, images_{paths}, decode_{decode} {}

  /// perf lists build ids only for some images, and in pipe mode for none.
  void identify(image& found, const mapping_record& mapped) {
    clock_.note(mapped.time);
    // JIT compilers map their code twice through such a file.
    if (found.build_id.empty() && mapped.path.starts_with("/memfd:") &&
        header_.build_id_of(found).empty())
      found = {.kind = image_kind::anonymous};
    if (!found.build_id.empty() || found.kind == image_kind::anonymous) return;
    found.build_id = header_.build_id_of(found);
    if (found.kind == image_kind::file) return identify_file(found, mapped);
    if (!found.build_id.empty() || !is_this_machine()) return;
    if (found.kind == image_kind::kernel && clock_.is_this_boot())
      found.build_id = running_kernel_build_id();
    if (found.kind == image_kind::vdso && mapped.start.value >> 32U != 0)
      found.build_id = own_vdso_build_id();
  }

  void on_mapped(image_id /*id*/, const mapping_record& mapped) {
    if (jit_files::is_dump(mapped.path) && is_this_machine())
      jit_.add_dump(mapped.pid, file::open_regular(mapped.path), mapped.path);
  }

  stack_end unwind(const user_state& user, const address_space& space, std::vector<frame>& frames) {
    if (!machine_)
      machine_ = header_.info.machine.empty() ? host_architecture
                                              : architecture_named(header_.info.machine);
    stack_anchor none;
    return unwinder_.unwind(*machine_, user, space, frames, none);
  }

  void name_generated_code(std::span<sample> batch, std::uint64_t origin) {
    if (!is_this_machine() || !clock_.is_this_boot()) return;
    for (code_load& each : jit_.poll().loads) history_.add(std::move(each));
    history_.settle(catalog_, batch, origin);
  }

 private:
  static constexpr const char* may_be_replaced =
      "the file may have been replaced after it was mapped, which only 'perf record "
      "--buildid-mmap' rules out";

  [[nodiscard]] bool is_this_machine() const {
    return header_.info.host == host_.nodename && header_.info.kernel_release == host_.release;
  }

  /// perf does not record the process's user, so the recording's owner stands in.
  [[nodiscard]] jit_files::process describe_process(const image& generated) const {
    constexpr std::uint64_t drift = 2'000'000'000;
    const perf_event_attr& attr = header_.events.entries().front().attr;
    return {.temporary_folder = file{::open("/tmp", O_PATH | O_CLOEXEC)},
            .pid = generated.pid,
            .user = input_.origin().st_uid,
            .started = clock_.on_calendar(generated.created) - drift,
            .is_on_monotonic_clock = attr.use_clockid != 0 && attr.clockid == CLOCK_MONOTONIC};
  }

  /// perf reads the listed build ids when it ends, from whatever is at each path by then. Without a
  /// build id that can be believed, a file is taken if nothing speaks against it, or if the user
  /// has said where the recorded files are.
  void identify_file(image& found, const mapping_record& mapped) {
    if (!found.build_id.empty() && !is_this_machine()) return;
    const file_history present{found.path, mapped, clock_};
    if (!found.build_id.empty() && (!present.may_have_misled_perf() || !is_id_at_path(found)))
      return;
    found.build_id.clear();
    const auto [entry, is_new] = identified_.try_emplace({found.path, present.verdict()}, found);
    if (is_new) find_file(entry->second, present, mapped.inode != 0 || is_this_machine());
    found = entry->second;
  }

  /// If not, perf has found the file elsewhere, such as inside a container.
  bool is_id_at_path(const image& listed) {
    const auto [entry, is_new] = ids_at_paths_.try_emplace(listed.path);
    if (const auto present = is_new ? elf_file::open(listed.path) : nullptr)
      entry->second = present->build_id();
    return same_build_id(listed.build_id, entry->second);
  }

  void find_file(image& found, const file_history& present, bool is_history_known) {
    file_search& search = *images_.search();
    const bool has_root = !search.paths().root.empty();
    auto source = is_history_known && present.is_untouched() && !has_root
                      ? elf_file::open(found.path)
                      : nullptr;
    bool is_doubted = present.exists() && !has_root;
    if (!source) {
      source = search.find_supplied(found.path, [&](const elf_file& candidate) {
        const bool is_ruled_out = is_this_machine() && present.rules_out(candidate.status());
        is_doubted = is_doubted || is_ruled_out;
        return !is_ruled_out;
      });
      if (source)
        catalog_.warn(
            {"the recording lacks build ids for some images, so the files given for them "
             "could not be checked"});
    }
    if (!source) {
      found.problem = is_doubted ? may_be_replaced : "the file is missing";
      return;
    }
    found.build_id = source->build_id();
    if (found.build_id.empty()) found.content_hash = content_hash(source->source());
  }

  catalog& catalog_;
  perf_data::header& header_;
  const input_file& input_;
  perf_data_clock clock_{input_};
  utsname host_ = host_names();
  image_store images_;
  effect_decoder decode_;
  std::optional<architecture> machine_;
  unwinder unwinder_{
      catalog_, [this](const image& wanted) { return images_.open(wanted); }, {decode_}};
  std::map<std::pair<std::string, unsigned>, image> identified_;
  std::map<std::string, std::string> ids_at_paths_;
  jit_tracker jit_{catalog_,
                   [this](const image& generated) { return describe_process(generated); }};
  load_history history_;
};

}  // namespace opcore::detail
