#pragma once

#include <opcore/perf/sample_builder.hpp>
#include <opcore/record/capture/command_lines.hpp>
#include <opcore/record/capture/hot_code.hpp>
#include <opcore/record/capture/live_code.hpp>
#include <opcore/sources/opcore/writer.hpp>

namespace opcore::detail {

enum class program_end : std::uint8_t { exec, exit };

/// One stretch of a recording, with dictionaries of its own. Its successor keeps only what running
/// processes still use, which is what bounds the recorder's memory.
class recording_segment {
 public:
  /// `origin` is the time of `info.started` on the samples' clock.
  recording_segment(recording_info info, const std::vector<event>& events, event_table& table,
                    std::uint64_t origin, const std::string& vmlinux,
                    effect_decoder decode = nullptr)
      : catalog{described(std::move(info), events)},
        code{catalog, vmlinux, decode},
        builder{catalog, table, code, true} {
    builder.set_origin(origin);
    builder.tracker().host = catalog.info.host;
    const auto forked = [this](pid_t parent, pid_t child) {
      code.files().fork(parent, child);
      if (code.runtimes() != nullptr) code.runtimes()->fork(parent, child, created(child));
      if (arguments) arguments->note_fork(child);
    };
    const auto called_exec = [this](pid_t pid) {
      code.files().exec(pid);
      if (code.runtimes() != nullptr) code.runtimes()->forget(pid, created(pid));
      if (arguments) arguments->note_exec(pid);
      if (on_program_end) on_program_end(pid, program_end::exec);
    };
    const auto ended = [this](pid_t pid) {
      code.files().end(pid);
      if (code.runtimes() != nullptr) code.runtimes()->forget(pid, ~std::uint64_t{0});
      if (arguments) arguments->note_end(pid);
      if (on_program_end) on_program_end(pid, program_end::exit);
    };
    const auto lacks_cmdline = [this](pid_t pid) {
      if (arguments) arguments->complete(builder.tracker(), pid);
    };
    const auto started_thread = [this](pid_t pid) { code.deep().note_new_thread(pid); };
    builder.tracker().watcher = {forked, called_exec, ended, lacks_cmdline, started_thread};
  }

  /// Call when all records up to `time` have been added.
  void end_round(std::uint64_t time) {
    if (arguments) arguments->update(builder.tracker(), time);
    for (; generated && looked_at_ < builder.samples().size(); ++looked_at_)
      generated->note_sample(catalog, catalog[catalog.leaf(builder.samples()[looked_at_].stack)]);
    code.name_frames();
    if (code.runtimes() != nullptr) code.runtimes()->end_round(time);
    code.files().close_unmapped(time);
  }

  /// Goes on from `earlier`, which is of no more use afterwards.
  void succeed(recording_segment& earlier) {
    std::map<image_id, image_id> carried;
    builder.succeed(earlier.builder, [&](image_id old) {
      return memoized(carried, old, [&] {
        image copy = earlier.catalog[old];
        if (!is_kernel_generated(copy)) copy.symbols.clear();
        return catalog.add(std::move(copy));
      });
    });
    code.succeed(earlier.code, carried);
    arguments = std::move(earlier.arguments);
  }

  /// From here on, growth counts towards `is_full`.
  void mark_start() { weight_at_start_ = weight(); }

  /// An old segment ends too, so that the tables of files which nobody maps any more are freed.
  [[nodiscard]] bool is_full() const {
    constexpr std::size_t most_growth = std::size_t{48} << 20U;
    constexpr std::uint64_t longest = 600'000'000'000;
    return weight() > weight_at_start_ + most_growth || now() - builder.origin() > longest;
  }

  /// The chunks for everything since the last call.
  std::string flush(const std::vector<call_group>& calls = {}) {
    if (generated) generated->flush(catalog);
    looked_at_ = 0;
    auto news = code.take_news();
    for (code_load& each : news.loads) each.time -= std::min(each.time, builder.origin());
    const source_frames::news sources = code.sources().take_news();
    news.names.insert(news.names.end(), sources.names.begin(), sources.names.end());
    writer_.add(builder.samples(), news.names, news.loads, sources.lines);
    writer_.add_calls(calls);
    writer_.add_wakers(std::exchange(late_wakers, {}));
    writer_.add_idle_tasks(std::exchange(idle_tasks, {}));
    builder.samples().clear();
    return writer_.take();
  }

  /// Says that the recording is whole so far. More may still follow.
  std::string end_mark() {
    writer_.finish(now(CLOCK_REALTIME));
    return writer_.take();
  }

  opcore::catalog catalog;
  live_code code;
  sample_builder<live_code> builder;
  std::optional<command_lines> arguments;  ///< Nothing if they are not recorded.
  std::optional<hot_code> generated;       ///< The same.
  std::vector<task_id> idle_tasks;         ///< Threads that never ran, for the next `flush`.
  std::vector<native::numbered_waker> late_wakers;         ///< Also for the next `flush`.
  std::function<void(pid_t, program_end)> on_program_end;  ///< May be empty.

 private:
  std::uint64_t created(pid_t pid) { return builder.tracker().process_of(pid).created; }

  static opcore::catalog described(recording_info info, const std::vector<event>& events) {
    opcore::catalog made;
    made.info = std::move(info);
    event_adder adder;
    for (const event& each : events) adder.add(made, each);
    return made;
  }

  /// Roughly the bytes that it holds.
  [[nodiscard]] std::size_t weight() const {
    return 56 * catalog.stack_count() + 320 * catalog.frame_count() + 192 * catalog.task_count() +
           1024 * catalog.image_count() + code.files().weight();
  }

  native::writer writer_{catalog};
  std::size_t weight_at_start_ = 0;
  std::size_t looked_at_ = 0;  // Of the builder's samples, for generated code.
};

}  // namespace opcore::detail
