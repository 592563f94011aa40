#pragma once

#include <opcore/base/host.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/sources/perf_data/header.hpp>
#include <opcore/symbols/image_store.hpp>
#include <opcore/symbols/jit_tracker.hpp>
#include <opcore/unwind/unwinder.hpp>

namespace opcore::detail {

/// The `CodeReader` for perf.data: finds the recorded code among this machine's files.
class perf_data_code {
 public:
  perf_data_code(catalog& names, perf_data::header& header, const input_file& input,
                 const search_paths& paths)
      : catalog_{names}, header_{header}, input_{input}, images_{paths} {}

  /// perf lists build ids only for some images, and in pipe mode for none.
  void identify(image& found, const mapping_record& mapped) {
    if (found.build_id.empty()) found.build_id = header_.build_id_of(found);
    if (!found.build_id.empty() || found.kind == image_kind::anonymous) return;
    if (found.kind == image_kind::file) {
      const auto [entry, is_new] = identified_.try_emplace({mapped.path, mapped.inode});
      if (is_new) entry->second = identify_file(found, mapped);
      found = entry->second;
    } else if (is_this_machine() && found.kind == image_kind::kernel) {
      found.build_id = is_this_boot() ? running_kernel_build_id() : "";
    } else if (is_this_machine() && found.kind == image_kind::vdso &&
               mapped.start.value >> 32U != 0) {
      if (const auto vdso = own_vdso()) found.build_id = vdso->build_id();
    }
  }

  void on_mapped(image_id id, const mapping_record& mapped) {
    if (!is_this_machine()) return;
    if (catalog_[id].kind == image_kind::anonymous) {
      jit_.watch(id, [&] {
        return jit_files::process{file{::open("/tmp", O_PATH | O_CLOEXEC)}, mapped.pid,
                                  input_.origin().st_uid, boot_time()};
      });
    } else if (jit_files::is_dump(mapped.path)) {
      const perf_event_attr& attr = header_.events.entries().front().attr;
      if (attr.use_clockid != 0 && attr.clockid == CLOCK_MONOTONIC)
        return jit_.add_dump(mapped.pid, file::open_regular(mapped.path), mapped.path);
      catalog_.warn({mapped.path + " was ignored: the samples are on another clock",
                     "Record with 'perf record -k mono', or with operf."});
    }
  }

  stack_end unwind(const user_state& user, const address_space& space, std::vector<frame>& frames) {
    if (!machine_)
      machine_ = header_.info.machine.empty() ? host_architecture
                                              : architecture_named(header_.info.machine);
    stack_anchor none;
    return unwinder_.unwind(*machine_, user, space, frames, none);
  }

  void name_generated_code(std::span<sample> batch, std::uint64_t origin) {
    for (code_load& each : jit_.poll().loads) history_.add(std::move(each));
    history_.settle(catalog_, batch, origin);
  }

 private:
  [[nodiscard]] bool is_this_machine() const {
    return header_.info.host == host_.nodename && header_.info.kernel_release == host_.release;
  }

  static std::int64_t boot_time() {
    return static_cast<std::int64_t>((now(CLOCK_REALTIME) - now(CLOCK_BOOTTIME)) / 1'000'000'000);
  }
  [[nodiscard]] bool is_this_boot() const { return input_.origin().st_mtim.tv_sec >= boot_time(); }

  /// Without a build id, a file is taken if it has the recorded inode and has not been written
  /// since, or if the user has said where the recorded files are.
  image identify_file(image found, const mapping_record& mapped) {
    const search_paths& paths = images_.search()->paths();
    const auto file = images_.search()->find_binary(found.path, "", [&](const elf_file& candidate) {
      if (candidate.path() != found.path || !paths.root.empty()) return true;
      const file_status& status = candidate.status();
      const bool is_same = mapped.inode != 0 ? status.st_ino == mapped.inode : is_this_machine();
      return is_same && !mapped.deleted &&
             to_nanoseconds(status.st_ctim) <= to_nanoseconds(input_.origin().st_mtim);
    });
    if (!file) {
      found.problem =
          exists(paths.root + found.path)
              ? "the recording has no build id for it, and the file there now may be another"
              : "the file is missing";
      return found;
    }
    if (file->path() != found.path)
      catalog_.warn(
          {"the recording lacks build ids for some images, so the files given for them could not "
           "be checked",
           ""});
    found.build_id = file->build_id();
    if (found.build_id.empty()) found.content_hash = content_hash(file->source());
    return found;
  }

  catalog& catalog_;
  perf_data::header& header_;
  const input_file& input_;
  utsname host_ = host_names();
  image_store images_;
  std::optional<architecture> machine_;
  unwinder unwinder_{catalog_, [this](const image& wanted) { return images_.open(wanted); }};
  std::map<std::pair<std::string, std::uint64_t>, image> identified_;
  jit_tracker jit_{catalog_};
  load_history history_;
};

}  // namespace opcore::detail
