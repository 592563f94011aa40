#pragma once

#include <opcore/base/io/input_file.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/sources/pprof/frame_builder.hpp>
#include <opcore/sources/pprof/measures.hpp>

namespace opcore::detail::pprof {

/// The `SampleSource` for pprof's profile.proto.
template <SymbolTable Table>
class reader {
 public:
  reader(const input_file& input, opcore::catalog& catalog, Table binaries) try
      : name_{input.name()},
        content_{read_whole(input)},
        file_{content_},
        texts_{content_.size()},
        catalog_{catalog},
        frames_{catalog, texts_, std::move(binaries)} {
    event_adder adder;
    for (const measure& each : measures_of(file_, texts_))
      events_.push_back({each, adder.add(catalog_, each.described)});
    if (catalog_.info.format.empty()) describe_recording();
    if (!file_.dropped_frames.empty())
      catalog_.warn(
          {name_ + " has a pattern of frames to be dropped; any that match it are shown",
           "'go tool pprof -proto' writes a copy without them, which keeps the pattern."});
  } catch (const malformed& damage) {
    refuse(damage, input.name());
  }

  opcore::catalog& catalog() { return catalog_; }

  std::span<const sample> next_batch() try {
    constexpr std::size_t batch_size = 4096;
    for (batch_.clear(); batch_.size() < batch_size && next_ < file_.samples.size(); ++next_)
      add_sample(file_.samples[next_]);
    note_progress("reading", next_, file_.samples.size());
    return batch_;
  } catch (const malformed& damage) {
    refuse(damage, name_);
  }

 private:
  struct counted_event {
    measure columns;
    event_id id{};
  };
  struct label_value {
    std::uint64_t text = 0;  ///< A position among the file's strings; 0 for a number.
    std::uint64_t number = ~std::uint64_t{0};

    friend auto operator<=>(const label_value&, const label_value&) = default;
  };
  using label_values = std::array<label_value, label_keys.size()>;

  /// Names come last in most files, so the part before the damage would tell nothing.
  [[noreturn]] static void refuse(const malformed& damage, const std::string& name) {
    throw error{"is a damaged pprof file: " + damage.cause(), name,
                "Copy it again, or fetch a new one from the program."};
  }

  static std::string read_whole(const input_file& input) {
    if (input.data().size() >= std::uint64_t{1} << 31U)
      throw malformed{"it is larger than protobuf's limit of 2 GiB"};
    return input.read_all();
  }

  void describe_recording() {
    recording_info& info = catalog_.info;
    info = {.format = "pprof", .started = file_.time};
    if (file_.time != 0) info.finished = file_.time + file_.duration;
    std::string_view command = file_.main_program != nullptr ? file_.main_program->file : "";
    for (const std::string_view each : file_.comments)
      if (each.starts_with(command_comment)) command = each.substr(command_comment.size());
    info.command = command;
  }

  void add_sample(std::string_view message) {
    label_values labels{};
    locations_.clear();
    values_.clear();
    for_each_field<sample_field>(message, [&](auto tag, const field& value) {
      if (tag == sample_field::label) read_label(value.bytes(), labels);
      if (tag == sample_field::value) value.for_each_number([&](auto n) { values_.push_back(n); });
      if (tag == sample_field::location)
        value.for_each_number([&](auto id) { locations_.push_back(&file_.location_at(id)); });
    });
    if (values_.size() != file_.types.size())
      throw malformed{"a sample does not have one value for each type"};
    std::size_t depth = 0;
    for (const document::location* each : locations_)
      depth += std::max<std::size_t>(each->lines.size(), 1);
    if (depth > limit::stack_depth) throw malformed{"a stack has more than 65536 frames"};
    sample next = memoized(labelled_, labels, [&] { return sample_with(labels); });
    for (auto each = locations_.rbegin(); each != locations_.rend(); ++each)
      next.stack = catalog_.add(next.stack, frames_.frame_of(**each));
    if (locations_.empty()) next.stack = catalog_.add(stack_id::empty, frame{});
    if (catalog_.leaf_image(next.stack).in_kernel()) next.mode = cpu_mode::kernel;
    for (const counted_event& each : events_) add_values(next, each);
  }

  void add_values(sample next, const counted_event& to) {
    const measure& columns = to.columns;
    const std::uint64_t value = values_[columns.weight_column];
    const std::uint64_t count = columns.count_column ? values_[*columns.count_column] : 0;
    if (value > largest_value || count > largest_value)
      return catalog_.warn({name_ + " has negative values, which are left out",
                            "It is a difference of two profiles. Give both of them to opdiff."});
    next.event = to.id;
    next.weight = value * columns.scale;
    next.count = columns.count_column ? count : columns.count_for(next.weight);
    if (value > largest_value / columns.scale) throw malformed{"a value needs more than 63 bits"};
    if (next.count != 0 || next.weight != 0) batch_.push_back(next);
  }

  void read_label(std::string_view message, label_values& into) const {
    std::string_view key;
    label_value found{.number = 0};
    for_each_field<label_field>(message, [&](auto tag, const field& value) {
      if (tag == label_field::key) key = file_.text(value.number());
      if (tag == label_field::text) found.text = value.number();
      if (tag == label_field::number) found.number = value.number();
    });
    // What other profilers call them.
    if (key == "thread" || key == "thread_name" || key == "thread name") key = "comm";
    if (key == "thread_id" || key == "thread id") key = "tid";
    for (std::size_t i = 0; i < into.size(); ++i)
      if (key == label_keys[i]) into[i] = found;
  }

  /// All of a sample that its labels tell.
  sample sample_with(const label_values& labels) {
    const auto text = [&](label key) { return texts_.copy(file_.text(labels[index(key)].text)); };
    const auto id = [&](label key) {
      const auto [position, number] = labels[index(key)];
      if (position != 0) return parse_number<std::int32_t>(text(key)).value_or(-1);
      return std::in_range<std::int32_t>(number) ? static_cast<std::int32_t>(number) : -1;
    };
    task thread{id(label::pid),    id(label::tid),
                text(label::comm), app_called(text(label::app)),
                text(label::host), text(label::cgroup)};
    if (thread.comm.empty() && thread.app != image_id::unknown)
      thread.comm = texts_.copy(base_name(catalog_[thread.app].path));
    const std::string state = text(label::state);
    return {.task = catalog_.add(thread),
            .mode = text(label::mode) == "kernel" ? cpu_mode::kernel : cpu_mode::user,
            .state = state == "blocked"    ? thread_state::blocked
                     : state == "runnable" ? thread_state::runnable
                     : state == "idle"     ? thread_state::idle
                                           : thread_state::running};
  }

  image_id app_called(const std::string& label) {
    if (!label.empty()) return frames_.image_called(label);
    return file_.main_program != nullptr ? frames_.image_of(file_.main_program) : image_id::unknown;
  }

  std::string name_;
  std::string content_;
  document file_;
  text_allowance texts_;
  opcore::catalog& catalog_;
  frame_builder<Table> frames_;
  std::vector<counted_event> events_;
  std::map<label_values, sample> labelled_;
  std::size_t next_ = 0;
  std::vector<const document::location*> locations_;
  std::vector<std::uint64_t> values_;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::pprof
