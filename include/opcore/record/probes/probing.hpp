#pragma once

#include <opcore/record/probes/definitions.hpp>
#include <opcore/record/probes/plan.hpp>
#include <opcore/record/session/segment.hpp>

namespace opcore::detail {

struct probe_options {
  std::vector<std::string> specifications{};
  instruction_decoder decode{};
};

/// The probes of one recording: defines them, and turns their hits into calls.
class probing {
 public:
  /// `pid` is about to run `command`, or is running already if that is empty.
  probing(const probe_options& options, pid_t pid, const std::string& command)
      : pid_{pid},
        images_{pid, command},
        plan_{choose(options), images_.program(), options.decode} {
    for (std::size_t i = 0; i < plan_.images.size(); ++i)
      for (const auto& [at, site] : plan_.images[i].sites)
        definitions_->add(i, plan_.images[i].image->code->elf().source(), at, site.semaphore);
    images_.close_debug_information();
  }

  /// One event for each image, then the guard. The recorder adds the id, thread, time and CPU to
  /// `sample_type`.
  [[nodiscard]] std::vector<perf_event_attr> attributes() const {
    std::vector<perf_event_attr> all;
    for (std::size_t i = 0; i < plan_.images.size(); ++i) {
      auto& attr = all.emplace_back(basic_attributes(PERF_TYPE_TRACEPOINT, definitions_->id_of(i)));
      attr.sample_type =
          PERF_SAMPLE_REGS_USER | (is_x86 ? std::uint64_t{PERF_SAMPLE_STACK_USER} : 0);
      attr.sample_regs_user = 1UL << stack_pointer | 1UL << goroutine | (is_x86 ? 0 : 1UL << link);
      attr.sample_stack_user = is_x86 ? 8 : 0;
    }
    all.push_back(guard_);
    return all;
  }

  /// For the user, before the recording starts.
  [[nodiscard]] std::vector<std::string> notes() const {
    const auto functions = std::ranges::count_if(plan_.subjects, [](const probe_subject& each) {
      return each.marker.empty() || each.is_only_inlined;
    });
    std::vector<std::string> parts;
    for (const auto& [count, noun] :
         {std::pair{functions, "function"}, {std::ssize(plan_.subjects) - functions, "marker"}})
      if (count != 0) parts.push_back(quantity(count, noun));
    std::vector<std::string> all = plan_.notes;
    all.push_back(fmt::format("Probing {}. A hit costs about {} us, and a call takes two",
                              join(parts, " and "), probe_hit_cost / 1000));
    return all;
  }

  /// A hit of `attributes()[event]`. Hits come in order of time.
  void hit(std::size_t event, const sample_record& sampled, const address_space& space,
           task_id task, recording_segment& segment) {
    catalog& catalog = segment.catalog;
    // With a call's end and the next one's beginning gone, the two would pass for one long call.
    if (const auto lost = catalog.counted(counter::lost_probe_hits);
        std::exchange(lost_, lost) != lost)
      calls_.abandon_all();
    const auto place = space.locate(sampled.ip);
    const probe_site* site = place ? site_at(event, place->offset) : nullptr;
    if (site == nullptr) {
      ++catalog.counters[counter::lost_probe_hits];  // The record of its mapping was lost.
      return;
    }
    events_[place->image] = event;
    probe_hit made = describe(sampled, task, place->image);
    if (site->enters != nullptr) find_caller(made, space);
    calls_.add(*site, made, catalog);
    if (site->marks != nullptr) calls_.count(stack_of(*site->marks, place->image, segment), task);
    for (const probe_subject* each : site->inlines)
      calls_.count(stack_of_copy(*each, {place->image, site->holder}, segment), task);
  }

  void note_new_process(pid_t parent, catalog& catalog) const {
    if (guard_.sample_type == 0 && (guard_.inherit_thread == 0 || parent != pid_))
      ++catalog.counters[counter::unguarded_forks];
  }

  /// The calls that have ended since the last time.
  std::vector<call_group> take() { return calls_.take(); }

  /// Call once the events are closed. Calls in progress are counted, and whatever was never reached
  /// is stored with no calls.
  void finish(recording_segment& segment) {
    definitions_.reset();
    calls_.abandon_all();
    for (const notice& each : plan_.warnings) segment.catalog.warn(each);
    if (const std::size_t count = plan_.inexact_functions())
      segment.catalog.counters[counter::inlined_probes] = count;
    for (std::size_t i = 0; i < plan_.images.size(); ++i) {
      const auto id = find_image(i, segment.catalog);
      if (!id) {
        segment.catalog.warn({plan_.images[i].image->path + " was probed, but never loaded",
                              "Name the file that the program uses. opreport -f lists them."});
        continue;
      }
      for (const auto& [at, site] : plan_.images[i].sites) {
        for (const probe_subject* subject : {site.enters, site.marks})
          if (subject != nullptr) calls_.count(stack_of(*subject, *id, segment), task_id{}, 0);
        for (const probe_subject* subject : site.inlines)
          calls_.count(stack_of_copy(*subject, {*id, site.holder}, segment), task_id{}, 0);
      }
    }
  }

 private:
  static constexpr bool is_x86 = host_architecture == architecture::x86_64;
  // As asm/perf_regs.h numbers them. Go keeps the running goroutine in r14 or x28.
  static constexpr unsigned stack_pointer = is_x86 ? 7 : 31;
  static constexpr unsigned goroutine = is_x86 ? 22 : 28;
  static constexpr unsigned link = 30;

  /// At a switch between two tasks whose events are all inherited, the kernel swaps the events to
  /// save time. When one of the tasks exits, it then disarms the other's process. This idle event
  /// prevents that: everywhere since Linux 6.12, and since 5.13 for the first process's children.
  static perf_event_attr choose_guard() {
    perf_event_attr idle = basic_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    idle.inherit = 1;
    perf_event_attr read_by_thread = idle;
    read_by_thread.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    perf_event_attr kept_from_children = idle;
    kept_from_children.inherit_thread = 1;
    for (const perf_event_attr& each : {read_by_thread, kept_from_children})
      if (open_event(each, 0, -1)) return each;
    return idle;
  }

  probe_choice choose(const probe_options& options) {
    probe_choice choice{images_};
    for (const std::string& each : options.specifications) choice.add(each);
    return choice;
  }

  [[nodiscard]] const probe_site* site_at(std::size_t event, file_offset at) const {
    return find_value(plan_.images[event].sites, at);
  }

  static probe_hit describe(const sample_record& sampled, task_id task, image_id image) {
    const user_state& user = sampled.user;
    const std::uint64_t returns_to =
        !is_x86                  ? aarch64::code_address(user.perf_register(link).value_or(0))
        : user.stack.size() >= 8 ? load<std::uint64_t>(user.stack.data())
                                 : 0;
    return {.pid = user.pid,
            .tid = user.tid,
            .task = task,
            .time = user.time,
            .image = image,
            .at = sampled.ip,
            .stack_pointer = user.perf_register(stack_pointer).value_or(0),
            .goroutine = user.perf_register(goroutine).value_or(0),
            .return_address = {returns_to}};
  }

  void find_caller(probe_hit& made, const address_space& space) const {
    made.caller = space.locate(made.return_address - 1);
    const auto event = made.caller ? events_.find(made.caller->image) : events_.end();
    const probe_site* after =
        event != events_.end() ? site_at(event->second, made.caller->offset + 1) : nullptr;
    made.is_return_probed = after != nullptr && after->resumes;
  }

  /// A marker is a frame of its own, below the place where it is.
  static stack_id stack_of(const probe_subject& subject, image_id in, recording_segment& segment) {
    catalog& catalog = segment.catalog;
    const stack_id place = catalog.add(stack_id::empty, frame{in, subject.start});
    return subject.marker.empty() ? place : catalog.add(place, label_of(subject, segment));
  }

  /// An inlined call is charged to the function that holds the copy.
  static stack_id stack_of_copy(const probe_subject& subject, frame holder,
                                recording_segment& segment) {
    return segment.catalog.add(
        segment.catalog.add(stack_id::empty, holder),
        subject.is_only_inlined ? label_of(subject, segment) : frame{holder.image, subject.start});
  }

  static frame label_of(const probe_subject& subject, recording_segment& segment) {
    const image_id markers =
        segment.catalog.add(image{.kind = image_kind::unknown, .path = marker_image});
    return segment.code.label(markers, subject.marker);
  }

  [[nodiscard]] std::optional<image_id> find_image(std::size_t event,
                                                   const catalog& catalog) const {
    for (const auto& [id, seen] : events_)
      if (seen == event) return id;
    const probe_image& wanted = *plan_.images[event].image;
    for (std::size_t i = 0; i < catalog.image_count(); ++i)
      if (const image& each = catalog[image_id(i)];
          each.path == wanted.path && each.build_id == wanted.code->elf().build_id())
        return each.id;
    return std::nullopt;
  }

  std::optional<probe_definitions> definitions_{std::in_place};  // First: it checks the privileges.
  pid_t pid_;
  perf_event_attr guard_ = choose_guard();
  probe_images images_;
  probe_plan plan_;
  call_tracker calls_;
  boost::unordered_flat_map<image_id, std::size_t> events_;  // For the images that have been hit.
  std::uint64_t lost_ = 0;
};

}  // namespace opcore::detail
