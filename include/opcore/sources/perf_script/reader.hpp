#pragma once

#include <opcore/perf/event_names.hpp>
#include <opcore/perf/off_cpu.hpp>
#include <opcore/sources/folded/line.hpp>
#include <opcore/sources/line_reader.hpp>
#include <opcore/sources/perf_script/call_chain.hpp>

namespace opcore::detail::perf_script {

/// The `SampleSource` for the text that `perf script` prints.
class reader {
 public:
  /// By a sample among its first lines that has a time and an event, an address as perf pads it, or
  /// a call chain below its event. The names in folded stacks can look like any of those.
  static bool recognises(bytes start) {
    constexpr std::size_t most_lines = 200;
    if (start.find('\0') != bytes::npos) return false;
    start = without_byte_order_mark(start);
    bool follows_event = false;
    for (std::size_t seen = 0; seen < most_lines && !start.empty();) {
      const std::string_view text = start.substr(0, start.find_first_of("\r\n"));
      start.remove_prefix(std::min(text.size() + 1, start.size()));
      if (trim(text).empty() || is_comment(text)) continue;
      ++seen;
      const sample_line head{text};
      if (head.time && !head.event.empty() && head.comm.find(';') == bytes::npos) return true;
      const bool ends_in_count = folded::line::parse(trim(text)).has_value();
      if (!ends_in_count && (!head.frame.empty() || (follows_event && frame_line::parse(text) &&
                                                     trim(text).ends_with(')'))))
        return true;
      follows_event = head.time || (head.tid && !head.event.empty());
    }
    return false;
  }

  reader(input_file input, opcore::catalog& catalog) : input_{std::move(input)}, catalog_{catalog} {
    // The header and the first events are wanted before the first batch.
    fill();
    if (catalog_.info.format.empty()) catalog_.info = info_;
  }

  opcore::catalog& catalog() { return catalog_; }

  std::span<const sample> next_batch() {
    fill();
    batch_.clear();
    std::swap(batch_, ready_);
    return batch_;
  }

 private:
  /// A sample whose call chain may still go on.
  struct open_sample {
    sample taken;
    std::string event_name;
    bool has_period = false;
    bool has_own_frame = false;
  };

  static bool is_comment(std::string_view text) {
    return trim(text) == "#" || text.starts_with("# ");
  }

  void fill() {
    constexpr std::size_t batch_size = 4096;
    while (ready_.size() < batch_size) {
      const auto text = lines_.next();
      if (!text) return close_sample();
      add_line(*text);
    }
  }

  void add_line(std::string_view text) {
    if (trim(text).empty()) return close_sample();
    if (is_comment(text)) return read_header(text.substr(1));
    // The command in the header may have lines of its own.
    if (is_in_command_ && !sample_line{text}.time) {
      info_.command.append("\n").append(text);
      return;
    }
    is_in_command_ = false;
    if (is_other_field(text)) return;
    if (text.starts_with('\t')) {
      // Without any field before it, a call chain follows a blank line.
      if (!open_ && frame_line::parse(text)) open(sample_line{""});
      if (open_ && frame_line::parse(text)) return add_frame(text);
      if (is_in_other_record_) return;
    }
    const sample_line head{text};
    if (open_ && !head.time) {
      if (is_frame_without_tab(text, head)) return add_frame(text);
      if (chain_.size() != 0 && text.starts_with("  ") && text[2] != ' ' && head.frame.empty())
        return chain_.add_source(trim(text));
    }
    is_in_other_record_ = text.find("PERF_RECORD_") != std::string_view::npos;
    if (is_in_other_record_) return add_other_record(text);
    if (has_times_ ? !head.time : !head.is_sample() && !starts_chain(text))
      return lines_.skip(catalog_, "is neither a sample nor a frame",
                         "Save only the standard output of perf script.");
    has_times_ = head.time.has_value();
    close_sample();
    open(head);
  }

  /// Source code, registers and instructions.
  static bool is_other_field(std::string_view text) {
    return text.starts_with('|') ||
           std::ranges::any_of(std::array{"ABI:", "insn:", "ilen:"},
                               [&](const char* label) { return trim(text).starts_with(label); });
  }

  /// Editors and web pages turn the tab before a frame into spaces, or drop it.
  [[nodiscard]] bool is_frame_without_tab(std::string_view text, const sample_line& head) const {
    return !open_->has_own_frame && frame_line::parse(text) &&
           (trim(text).ends_with(')') || trim(text) == head.frame);
  }

  /// With `-F comm,ip,sym`, a thread's name is all that stands above a call chain.
  static bool starts_chain(std::string_view text) {
    constexpr std::size_t longest_comm = 15;
    return text.ends_with(' ') && trim(text).size() <= longest_comm;
  }

  void add_other_record(std::string_view text) {
    close_sample();
    constexpr std::string_view loss = "PERF_RECORD_LOST lost ";
    if (const std::size_t at = text.find(loss); at != std::string_view::npos)
      catalog_.counters[counter::lost_samples] +=
          parse_number(trim(text.substr(at + loss.size()))).value_or(0);
  }

  void read_header(std::string_view text) {
    const std::string_view key = trim(take_until(text, ':'));
    if (key == "hostname") info_.host = trim(text);
    if (key == "os release") info_.kernel_release = trim(text);
    if (key == "arch") info_.machine = trim(text);
    if (key == "cpudesc") info_.cpu = trim(text);
    if (key == "cmdline") info_.command = trim(text);
    is_in_command_ = key == "cmdline";
  }

  void open(const sample_line& head) {
    sample taken{.task = catalog_.add(task{.pid = head.pid.value_or(-1),
                                           .tid = head.tid.value_or(-1),
                                           .comm = std::string{head.comm},
                                           .host = info_.host}),
                 .cpu = head.cpu.value_or(-1),
                 .weight = head.period.value_or(1)};
    if (head.time && !is_summary_time(*head.time)) {
      if (!origin_) origin_ = head.time;
      taken.time = excess(*head.time, *origin_);
    }
    open_ = {taken, std::string{head.event}, head.period.has_value(), !head.frame.empty()};
    if (open_->has_own_frame) chain_.add(head.frame);
  }

  void add_frame(std::string_view text) {
    if (chain_.size() == limit::stack_depth)
      throw error{"the sample has more than 65536 frames", lines_.place(),
                  "Print it with perf script --max-stack 65536."};
    chain_.add(text);
  }

  void close_sample() {
    if (!open_) return;
    sample taken = open_->taken;
    taken.event = event_of(*open_);
    taken.stack = chain_.take();
    if (catalog_.leaf_image(taken.stack).in_kernel()) taken.mode = cpu_mode::kernel;
    if (is_off_cpu(open_->event_name) && open_->has_period) {
      taken.count = 0;
      taken.state = thread_state::blocked;
    }
    ready_.push_back(taken);
    open_.reset();
  }

  event_id event_of(const open_sample& first) {
    if (const event_id* known = find_value(events_, first.event_name)) return *known;
    event added{
        .name = first.event_name.empty() ? "samples" : without_kind_of_core(first.event_name),
        .period = first.has_period ? 0U : 1U,
        .stacks = first.has_own_frame ? stack_method::none : stack_method::imported};
    const std::string_view bare =
        std::string_view{added.name}.substr(0, added.name.find_first_of(":/"));
    if (first.has_period && (bare == "cpu-clock" || bare == "task-clock")) {
      added.unit = weight_unit::nanoseconds;
      added.period = first.taken.weight;
    }
    if (first.has_period && is_off_cpu(added.name)) added = off_cpu_event(added.stacks);
    return events_[first.event_name] = catalog_.add(added);
  }

  input_file input_;
  line_reader lines_{input_};
  opcore::catalog& catalog_;
  recording_info info_{.format = "perf script"};
  call_chain chain_{catalog_};
  std::map<std::string, event_id> events_;
  std::optional<open_sample> open_;
  std::optional<std::uint64_t> origin_;
  bool has_times_ = false;  // Once a sample has had one, a line without is no sample.
  bool is_in_command_ = false;
  bool is_in_other_record_ = false;
  std::vector<sample> ready_;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::perf_script
