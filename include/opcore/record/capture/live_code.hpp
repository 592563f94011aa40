#pragma once

#include <opcore/model/unsampled.hpp>
#include <opcore/perf/address_space.hpp>
#include <opcore/perf/mapped_image.hpp>
#include <opcore/record/capture/deep_stacks.hpp>
#include <opcore/record/capture/held_files.hpp>
#include <opcore/record/capture/remapped_text.hpp>
#include <opcore/record/capture/untouched_pages.hpp>
#include <opcore/record/runtimes/process_runtimes.hpp>
#include <opcore/symbols/function_finder.hpp>
#include <opcore/symbols/image_store.hpp>
#include <opcore/symbols/jit_tracker.hpp>
#include <opcore/symbols/kernel_symbols.hpp>
#include <opcore/unwind/tail_calls.hpp>
#include <opcore/unwind/unwinder.hpp>
#include <range/v3/view/reverse.hpp>

namespace opcore::detail {

/// The `CodeReader` of a recording in progress. It also names what was sampled, while the files
/// that have the names are still there.
class live_code {
 public:
  /// `vmlinux` may be empty, and `decode` null.
  live_code(catalog& catalog, std::string vmlinux, effect_decoder decode)
      : catalog_{catalog}, vmlinux_{std::move(vmlinux)}, decode_{decode} {
    kernel_.trust_running_kernel();
  }

  /// Goes on from the reader of another catalog, for the images that were `carried` into ours.
  void succeed(live_code& earlier, const std::map<image_id, image_id>& carried) {
    files_ = std::move(earlier.files_);
    for (const auto& [old, now] : carried)
      if (const auto held = earlier.held_.find(old); held != earlier.held_.end())
        std::ranges::copy_if(held->second, std::back_inserter(held_[now]),
                             [](const auto& each) { return each->mappings != 0; });
    kernel_.succeed(earlier.kernel_);
    newest_modules_ = std::move(earlier.newest_modules_);
    jit_.succeed(earlier.jit_, carried);
  }

  held_files& files() { return files_; }
  [[nodiscard]] const held_files& files() const { return files_; }
  /// Null if stacks are to stay native.
  [[nodiscard]] process_runtimes* runtimes() const { return runtimes_; }
  void use(process_runtimes* runtimes) { runtimes_ = runtimes; }
  source_frames& sources() { return sources_; }
  std::string take_perf_map_lines(image_id generated) {
    return jit_.watch(generated).take_map_lines();
  }
  deep_stacks& deep() { return deep_; }

  /// Frames so far are named first, while the modules that they are in may still be listed.
  void forget_module_names() {
    name_frames();
    kernel_.forget_modules();
  }

  /// The kernel's list may now have this module under the name of an earlier one.
  void expect_module(const mapping_record& loaded) { newest_modules_[loaded.path] = loaded; }

  /// The file's mapping that an anonymous one stands in for, if it does.
  std::optional<mapping_record> original_of(const mapping_record& anonymous) {
    const auto [source, known] = files_.mapped_within(anonymous);
    if (!source || !files_.keep_open(source)) return std::nullopt;
    return as_copy_of(source->code->elf(), known, anonymous);
  }

  void identify(image& found, const mapping_record& mapped) {
    identified_ = nullptr;
    if (found.kind == image_kind::kernel && !vmlinux_.empty()) found.path = vmlinux_;
    if (found.kind == image_kind::kernel && found.base == 0)
      found.problem = "kernel addresses were hidden from the recorder (kernel.kptr_restrict)";
    // A 32-bit process has another vDSO than ours.
    if (found.kind == image_kind::vdso && mapped.start.value >> 32U != 0)
      found.build_id = own_vdso_build_id();
    if (found.kind != image_kind::file || jit_files::is_dump(mapped.path)) return;
    const held_files::held source = files_.map(mapped);
    if (source && source->code) {
      identified_ = source;
      found.build_id = source->code->elf().build_id();
      found.content_hash = source->content_hash;
    } else if (source || mapped.path.starts_with("/memfd:")) {
      // JIT compilers map their code twice through a file.
      found = {.kind = image_kind::anonymous};
    } else {
      found.problem = "the recorder could not open it";
    }
  }

  void on_mapped(image_id id, const mapping_record& mapped) {
    if (identified_ && std::ranges::count(held_[id], identified_) == 0)
      held_[id].push_back(identified_);
    if (identified_ && runtimes_ != nullptr)
      runtimes_->note_mapping(mapped, identified_->code->elf());
    identified_ = nullptr;
    if (catalog_[id].kind == image_kind::anonymous) jit_.watch(id);
    // The kernel runs a copy of each probed instruction there.
    if (mapped.path == "[uprobes]")
      add_name(id, {.name = "[probed instruction]", .start = mapped.offset, .size = mapped.length});
    if (!jit_files::is_dump(mapped.path)) return;
    if (runtimes_ != nullptr) runtimes_->note_dump(mapped.pid);
    file dump = file::open_regular(proc_path(mapped.pid, "root") + mapped.path);
    if (!dump) dump = file::open_regular(mapped.path);
    if (dump && dump.status().st_ino == mapped.inode)
      jit_.add_dump(mapped.pid, std::move(dump), mapped.path);
  }

  stack_end unwind(const user_state& user, const address_space& space, std::vector<frame>& frames) {
    sampled_thread_ = user.tid;
    stack_anchor anchor = deep_.anchor_for(user);
    const auto walk = [&](walk_guide* guide) {
      return unwinder_.unwind(host_architecture, user, space, frames, anchor, guide);
    };
    runtime_context context{catalog_, sources_, decode_, [this](frame at) { return name(at); }};
    const stack_end end = runtimes_ != nullptr && runtimes_->has_any(user.pid)
                              ? runtimes_->guide(user, frames, context, walk)
                              : walk(nullptr);
    if (end == stack_end::beyond_copy || end == stack_end::no_copy)
      untouched_.fill_in(
          user, user.perf_register(host_architecture == architecture::x86_64 ? 7 : 31).value_or(0));
    deep_.learn(user, end, anchor);
    return end;
  }

  /// For a stack that has just been unwound.
  stack_id with_tail_calls(stack_id stack) { return tail_calls_.restored(stack); }

  void add_name(image_id owner, symbol named) {
    catalog_.add(owner, named);
    names_.emplace_back(owner, std::move(named));
  }

  /// A frame that stands for `name` and for no code. Its offset comes from the name, so that
  /// recordings merge.
  frame label(image_id owner, const std::string& name) {
    const frame place{owner, file_offset{XXH3_64bits(name.data(), name.size()) >> 16U}};
    if (catalog_[owner].symbol_at(place.offset) == nullptr)
      add_name(owner, {name, place.offset, 1});
    return place;
  }

  /// The function that holds a frame, which is stored with the recording; null if it has no name.
  const symbol* name(frame place) {
    const image& owner = catalog_[place.image];
    if (const symbol* known = owner.symbol_at(place.offset)) {
      if (is_unsampled(owner) ||
          (is_kernel_generated(owner) && stored_programs_.insert(owner.id).second))
        names_.emplace_back(owner.id, *known);
      return known;
    }
    auto found =
        owner.in_kernel() && !is_replaced(owner) ? kernel_.find(owner, place.offset) : std::nullopt;
    // Searching the disk for the kernel's files can wait for the report.
    const bool has_file = !owner.in_kernel() || (owner.path == vmlinux_ && owner.base != 0);
    if (binary* code = !found && has_file ? code_of(owner) : nullptr)
      found = function_finder{*code, owner.path}.find(place.offset);
    if (found) add_name(owner.id, std::move(*found));
    return owner.symbol_at(place.offset);
  }

  /// Names the frames that are new since the last call.
  void name_frames() {
    jit_.note_frames();
    for (; named_ < catalog_.frame_count(); ++named_) name(catalog_[frame_id(named_)]);
  }

  /// All names and code loads that have not been taken yet.
  jit_tracker::news take_news() {
    name_frames();
    jit_tracker::news found = jit_.poll();
    found.names.insert(found.names.end(), names_.begin(), names_.end());
    names_.clear();
    // A process that was gone at the last call has had its last samples and its files read now.
    jit_.forget_if([&](pid_t pid) { return std::ranges::find(gone_, pid) != gone_.end(); });
    gone_ = jit_.pids();
    std::erase_if(gone_, [](pid_t pid) { return exists(proc_path(pid, "")); });
    deep_.forget_idle();
    untouched_.forget();
    unwinder_.forget_generated_code();
    return found;
  }

 private:
  [[nodiscard]] bool is_replaced(const image& module) const {
    const auto newest = newest_modules_.find(module.path);
    return newest != newest_modules_.end() && (newest->second.start.value != module.base ||
                                               newest->second.build_id != module.build_id);
  }

  /// The offsets of generated code are its addresses, in the process that is being unwound.
  [[nodiscard]] std::string read_generated(frame start, std::size_t size) const {
    for (const pid_t id : {sampled_thread_, catalog_[start.image].pid})
      if (std::string code = read_memory(id, start.offset.value, size); !code.empty()) return code;
    return {};
  }

  /// Null if the image never had a file. Identical copies of a file are one image, and any serves.
  binary* code_of(const image& wanted) {
    const auto found = held_.find(wanted.id);
    if (found == held_.end() || found->second.empty()) return images_.open(wanted);
    for (const held_files::held& each : found->second | ranges::views::reverse)
      if (each->mappings != 0 && files_.keep_open(each) && !each->code->elf().changed())
        return each->code.get();
    for (const held_files::held& each : found->second | ranges::views::reverse)
      if (files_.keep_open(each)) return each->code.get();
    return found->second.back()->code.get();
  }

  static jit_files::process describe_process(const image& generated) {
    constexpr std::uint64_t clock_ticks = 30'000'000;  // Start times and file times are coarse.
    const pid_t pid = generated.pid;
    file folder{::open(proc_path(pid, "root/tmp").c_str(), O_PATH | O_CLOEXEC)};
    if (!folder) folder = file{::open("/tmp", O_PATH | O_CLOEXEC)};
    const auto times = process_times::of(pid);
    const std::uint64_t age =
        times ? now(CLOCK_BOOTTIME) - times->started : now() - std::min(now(), generated.created);
    const auto user = [pid] { return std::optional<uid_t>{status_number(pid, "Uid", -1)}; };
    return {std::move(folder), static_cast<pid_t>(status_number(pid, "NSpid", -1).value_or(pid)),
            user().value_or(::geteuid()), now(CLOCK_REALTIME) - age - clock_ticks, user};
  }

  catalog& catalog_;
  std::string vmlinux_;
  effect_decoder decode_;
  image_store images_{{}};
  // None is ever dropped, since cached unwind rules point into them.
  std::map<image_id, std::vector<held_files::held>> held_;
  std::set<image_id> stored_programs_;
  held_files files_{images_.search()};
  held_files::held identified_;  // Between `identify` and `on_mapped`.
  kernel_symbols kernel_{""};
  std::map<std::string, mapping_record> newest_modules_;
  unwinder unwinder_{
      catalog_,
      [this](const image& wanted) { return code_of(wanted); },
      {decode_, [this](frame start, std::size_t size) { return read_generated(start, size); }}};
  tail_calls<host_machine> tail_calls_{catalog_, decode_,
                                       [this](frame start, std::size_t size) {
                                         binary* code = code_of(catalog_[start.image]);
                                         return code != nullptr &&
                                                        code->elf().machine() == host_architecture
                                                    ? code->elf().read(start.offset, size)
                                                    : "";
                                       },
                                       [this](frame at) { return name(at); }};
  deep_stacks deep_;
  untouched_pages untouched_;
  process_runtimes* runtimes_ = nullptr;
  source_frames sources_{catalog_};
  pid_t sampled_thread_ = 0;
  jit_tracker jit_{catalog_, describe_process};
  std::vector<pid_t> gone_;
  std::size_t named_ = 0;
  std::vector<std::pair<image_id, symbol>> names_;
};

}  // namespace opcore::detail
