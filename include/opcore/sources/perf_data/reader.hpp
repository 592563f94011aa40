#pragma once

#include <opcore/perf/sample_builder.hpp>
#include <opcore/sources/perf_data/ordered_records.hpp>

namespace opcore::detail::perf_data {

inline bool recognises(bytes start) { return signature::is_perf_data(start); }

/// The `SampleSource` for perf.data. `Code` is made from the catalog, the header, the input and
/// any further arguments; its `name_generated_code` sees each batch.
template <CodeReader Code>
class reader {
 public:
  template <class... Arguments>
  reader(input_file input, opcore::catalog& catalog, bool with_stacks,
         const Arguments&... arguments)
      : input_{std::move(input)},
        catalog_{catalog},
        with_stacks_{with_stacks},
        code_{catalog, header_, input_, arguments...} {
    // In pipe mode the events are known only once the first records have been read.
    fill();
    if (header_.events.entries().empty())
      throw error{"ends before it declares any event", input_.name(), "Copy or record it again."};
  }

  opcore::catalog& catalog() { return catalog_; }

  std::span<const sample> next_batch() {
    fill();
    batch_.clear();
    std::swap(batch_, builder_.samples());
    code_.name_generated_code(batch_, builder_.origin());
    return batch_;
  }

 private:
  void fill() {
    while (builder_.samples().empty() && !at_end_)
      if (at_end_ = !records_.advance(); at_end_) builder_.finish();
  }

  void release(record_queue& queue, std::uint64_t limit) {
    for (auto& each : header_.events.entries())
      if (!each.event) declare(each);
    if (catalog_.info.format.empty()) catalog_.info = header_.info;
    builder_.tracker().host = header_.info.host;
    queue.release(limit, [&](record raw, std::uint64_t time) { builder_.add(raw, time); });
  }

  void declare(event_table::entry& added) {
    const std::string name = added.name.empty() ? name_from_attributes(added.attr) : added.name;
    event described = describe_event(added.attr, name);
    added.is_off_cpu = is_off_cpu(name);
    if (added.is_off_cpu) {
      described = off_cpu_event(stack_method::frame_pointers);
      builder_.keeps_exited = true;
    }
    const std::string common = without_kind_of_core(name);
    if (std::ranges::any_of(header_.events.entries(), [&](const event_table::entry& other) {
          return common != name && other.name != name && without_kind_of_core(other.name) == common;
        }))
      described.name = common;
    // Each kind of core counts its twins by itself, so that the nth of each are one event.
    const std::uint64_t core_in_config =
        generic_event_for(added.attr) != nullptr ? added.attr.config >> 32U : 0;
    const std::string core = described.name != name && !added.is_off_cpu
                                 ? name.substr(0, name.find('/'))
                                 : std::to_string(core_in_config);
    added.event = event_adders_[core].add(catalog_, described);
  }

  input_file input_;
  opcore::catalog& catalog_;
  bool with_stacks_;
  header header_{input_, catalog_};
  Code code_;
  ordered_records records_{input_, header_, catalog_, with_stacks_,
                           [this](record_queue& queue, auto limit) { release(queue, limit); }};
  std::map<std::string, event_adder> event_adders_;  // By kind of core.
  sample_builder<Code> builder_{catalog_, header_.events, code_, with_stacks_};
  bool at_end_ = false;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::perf_data
