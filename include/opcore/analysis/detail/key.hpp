#pragma once

#include <fmt/format.h>

#include <array>
#include <opcore/analysis/sample_view.hpp>
#include <opcore/base/duration.hpp>
#include <opcore/model/unsampled.hpp>

namespace opcore::detail {

/// One of the things that `--group-by` and `--where` can ask of a sample.
struct key {
  enum class field : std::uint8_t {
    event,
    host,
    app,
    pid,
    tid,
    comm,
    cmdline,
    cpu,
    cgroup,
    mode,
    state,
    image,
    symbol,
    caller,
    file,
    line,
    address,
    own_symbol,
    own_line,
    waker,
    waker_thread,
    waker_stack,
    time
  };
  static constexpr std::array<std::string_view, 23> spellings{
      "event",    "host",   "app",          "pid",         "tid",     "comm",
      "cmdline",  "cpu",    "cgroup",       "mode",        "state",   "image",
      "symbol",   "caller", "file",         "line",        "address", "own_symbol",
      "own_line", "waker",  "waker_thread", "waker_stack", "time"};

  field what{};
  std::uint64_t interval = 0;  ///< Nanoseconds, for `time`.

  /// Reads a name, or `time:INTERVAL`.
  static key parse(std::string_view text) {
    if (text.starts_with("time:"))
      return {field::time, static_cast<std::uint64_t>(parse_duration(text.substr(5)).count())};
    if (text == "time")
      throw error{"the key 'time' needs an interval", "", "Write it as in time:100ms."};
    return {field(choose(text, spellings, "a key"))};
  }

  [[nodiscard]] bool is_path() const {
    return what == field::app || what == field::image || what == field::file ||
           what == field::own_line;
  }

  [[nodiscard]] bool is_function() const {
    return what == field::symbol || what == field::caller || what == field::own_symbol ||
           what == field::waker;
  }

  [[nodiscard]] bool is_number() const {
    return what == field::pid || what == field::tid || what == field::cpu || what == field::line ||
           what == field::time;
  }

  /// Makes a dataset keep apart what the key tells apart.
  void add_needs(granularity& needs) const {
    needs.stacks |= what == field::caller || what == field::own_symbol || what == field::own_line ||
                    what == field::waker || what == field::waker_stack;
    needs.threads |= what == field::pid || what == field::tid;
    needs.cpus |= what == field::cpu;
    needs.hosts |= what == field::host || what == field::cgroup;
    needs.cmdlines |= what == field::cmdline;
    needs.builds |= what == field::address;
    needs.interval = std::chrono::nanoseconds(std::gcd(needs.interval.count(), interval));
    needs.idle_threads |= what == field::state;
    needs.lines |= what == field::file || what == field::line;
  }

  /// The function that the key names, if it `is_function`.
  [[nodiscard]] std::optional<function_id> function_in(const sample_view& taken) const {
    if (what == field::symbol) return naming_of(taken).frames.innermost(leaf_of(taken));
    if (what == field::own_symbol) {
      const auto place = own_place(taken);
      return place ? std::optional{place->function} : std::nullopt;
    }
    if (what == field::waker) {
      naming_of(taken).has_sought_wakers = true;
      const auto woke = taken.waker();
      return woke ? key{field::own_symbol}.function_in(*woke) : std::nullopt;
    }
    std::optional<function_id> caller;
    int depth = 0;
    if (what == field::caller)
      naming_of(taken).for_each_function(taken.raw().stack, [&](function_id each) {
        if (++depth == 2) caller = each;
        return !caller;
      });
    return caller;
  }

  /// Equal for samples that have the same label, and much cheaper than the label.
  [[nodiscard]] std::uint64_t value(const sample_view& taken) const {
    naming& names = naming_of(taken);
    const sample& raw = taken.raw();
    check(names.kept);
    switch (what) {
      case field::event: return index(raw.event);
      case field::host: return index(names.texts.intern(taken.task().host));
      case field::app: return index(names.images.label(taken.task().app));
      case field::pid: return static_cast<std::uint64_t>(taken.task().pid);
      case field::tid: return static_cast<std::uint64_t>(taken.task().tid);
      case field::comm: return index(names.texts.intern(taken.task().comm));
      case field::cmdline: return index(names.texts.intern(taken.task().cmdline));
      case field::cpu: return static_cast<std::uint64_t>(raw.cpu);
      case field::cgroup: return index(names.texts.intern(taken.task().cgroup));
      case field::mode: return index(raw.mode);
      case field::state: return index(raw.state);
      case field::image: return index(names.images.label(taken.image().id));
      case field::file: return index(names.frames.line(leaf_of(taken)).file);
      case field::line: return taken.line();
      case field::address: return names.frames.address(leaf_of(taken));
      case field::time: return raw.time / interval * interval;
      case field::own_symbol:
      case field::own_line: return own_value(taken);
      case field::waker:
      case field::waker_thread:
      case field::waker_stack:
        names.has_sought_wakers = true;
        if (raw.state != thread_state::blocked && raw.state != thread_state::idle)
          return index(names.texts.intern("[not blocked]"));
        return index(memoized(names.waker_labels, pack(what, raw.waker),
                              [&] { return names.texts.intern(waker_label(taken)); }));
      default: {
        const auto found = function_in(taken);
        return found ? index(names[*found].name) : index(text_id::empty);
      }
    }
  }

  [[nodiscard]] std::string label(const sample_view& taken) const {
    const std::uint64_t found = value(taken);
    switch (what) {
      case field::event: return taken.event().name;
      case field::mode: return taken.raw().mode == cpu_mode::kernel ? "kernel" : "user";
      case field::state: return state_names.at(found);
      case field::address: return fmt::format("{:#x}", found);
      case field::time: return seconds(found);
      case field::own_line: {
        const std::string& text = naming_of(taken)[text_id(found & 0xffffffffU)];
        return found >> 32U != 0 ? fmt::format("{}:{}", text, found >> 32U) : text;
      }
      default:
        return is_number() ? std::to_string(static_cast<std::int64_t>(found))
                           : naming_of(taken)[text_id(found)];
    }
  }

 private:
  static std::optional<code_location> own_place(const sample_view& taken) {
    naming_of(taken).note_stack_walk();
    return naming_of(taken).own.innermost(taken.raw().stack);
  }

  /// A text, and above it the number of a line if there is one.
  [[nodiscard]] std::uint64_t own_value(const sample_view& taken) const {
    naming& names = naming_of(taken);
    if (const auto place = own_place(taken)) {
      const text_id name = names[place->function].name;
      if (what == field::own_symbol) return index(name);
      if (place->file == text_id::empty) return index(names.texts.intern("[no line]"));
      return std::uint64_t{place->line} << 32U | index(place->file);
    }
    if (is_unsampled(taken.image())) return index(names[names.frames.holder(leaf_of(taken))].name);
    stack_id outermost = taken.raw().stack;
    while (names.catalog.caller(outermost) != stack_id::empty)
      outermost = names.catalog.caller(outermost);
    const bool is_cut = names.catalog.leaf_image(outermost).kind == image_kind::truncated;
    return index(names.texts.intern(is_cut ? "[truncated]" : "[no own code]"));
  }

  [[nodiscard]] std::string waker_label(const sample_view& taken) const {
    const waker& found = taken.catalog()[taken.raw().waker];
    const task& thread = taken.catalog()[found.task];
    if (what == field::waker_thread && thread.tid > 0)
      return fmt::format("{} {}", thread.tid, thread.comm);
    if (const auto woke = taken.waker()) {
      if (what == field::waker) return key{field::own_symbol}.label(*woke);
      naming& names = naming_of(taken);
      std::vector<std::string> functions;
      names.for_each_function(found.stack, [&](function_id each) {
        functions.push_back(names.name_in_data(each));
        return true;
      });
      std::ranges::reverse(functions);
      return join(functions, ";");
    }
    if (found.is == waker::kind::thread && !thread.comm.empty()) return thread.comm;
    return std::array{"[unknown]", "[unknown]", "[exit]", "[timer]", "[interrupt]"}.at(
        index(found.is));
  }

  void check(const granularity& kept) const {
    const auto slice = static_cast<std::uint64_t>(kept.interval.count());
    switch (what) {
      case field::host:
      case field::cgroup: return naming::require(kept.hosts || kept.threads, "hosts");
      case field::pid:
      case field::tid: return naming::require(kept.threads, "threads");
      case field::cmdline: return naming::require(kept.cmdlines, "cmdlines");
      case field::cpu: return naming::require(kept.cpus, "cpus");
      case field::time:
        if (!kept.times && slice != 0 && interval % slice != 0)
          throw error{"these slices of time are no multiple of the dataset's", "",
                      "Load it with a shorter keep.interval."};
        return naming::require(kept.times || slice != 0, "times");
      default: return;
    }
  }

  static std::string seconds(std::uint64_t nanoseconds) {
    std::string text =
        fmt::format("{}.{:09}", nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000);
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text;
  }
};

}  // namespace opcore::detail
