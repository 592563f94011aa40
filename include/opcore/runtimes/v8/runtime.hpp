#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/runtimes/runtime.hpp>
#include <opcore/runtimes/v8/code_names.hpp>
#include <opcore/runtimes/v8/flags.hpp>
#include <opcore/symbols/perf_map.hpp>

namespace opcore::detail::v8 {

/// Whether a file is node, or its library.
inline bool is_node(const exports& names) { return names.find("node_module_register").has_value(); }

/// Puts JavaScript functions in place of V8's generated code, which keeps frame pointers. The names
/// come from its perf map: the collector moves the objects that have them, so a late read of those
/// would prove nothing.
class runtime {
 public:
  /// `read_map` gives the whole lines that have been written since its last call.
  explicit runtime(std::function<std::string()> read_map) : read_map_{std::move(read_map)} {}

  /// The process names its code in a jitdump.
  void note_dump() { has_dump_ = true; }

  /// For a process that was running before the recording: all that it has written is past.
  void read_history() { read_names(0); }

  void translate(native_stack& stack, runtime_context& context) {
    const std::uint64_t time = stack.sampled.time != 0 ? stack.sampled.time : now();
    bool is_interpreted = false;
    for (std::size_t i = 0; i < stack.frames.size(); ++i) {
      frame& each = stack.frames[i];
      if (context.catalog[each.image].kind != image_kind::anonymous) {
        is_interpreted =
            is_interpreted || (!has_interpreted_names_ && is_shared_trampoline(stack.registers[i]));
        continue;
      }
      if (time > read_at_) read_names(read_at_ = now());
      if (code_names::entry* code = names_.find(each.offset.value))
        each = frame_in(*code, each, i == 0, time, context);
      else if (names_.empty() && !has_dump_ && ++unnamed_ == enough_to_warn)
        warn(context,
             "JavaScript functions have no names, because node runs without --perf-basic-prof");
    }
    if (is_interpreted && !names_.empty() && !has_interpreted_names_ &&
        ++unnamed_interpreted_ == 10 * enough_to_warn)
      warn(context,
           "interpreted JavaScript functions have no names, because node runs without "
           "--interpreted-frames-native-stack");
  }

 private:
  static constexpr std::int64_t enough_to_warn = 10;

  static void warn(runtime_context& context, std::string text) {
    context.catalog.warn(
        {std::move(text),
         "Let operf start node or its script itself, or start it with NODE_OPTIONS='" +
             std::string{naming_flags} + "'."});
  }

  /// The map names V8's built-in code even where node is stripped.
  bool is_shared_trampoline(const register_set& registers) {
    const auto* code = names_.find(registers.get(host_machine::program_counter).value_or(0));
    return code != nullptr && code->text == "Builtin:InterpreterEntryTrampoline";
  }

  void read_names(std::uint64_t time) {
    for_each_map_line(read_map_(),
                      [&](std::uint64_t start, std::uint64_t end, std::string_view text) {
                        names_.add(start, end, text, time);
                      });
  }

  /// A line has no time, so a sample from before its reading may be of the code that it replaced.
  /// Code that has long been idle does not run, and get collected and replaced, all at once.
  static bool may_be_former(const code_names::entry& code, std::uint64_t time) {
    constexpr std::uint64_t at_once = 50'000'000;
    return code.replaced && time < code.read_at &&
           (time + at_once < code.read_at || time < code.replaced->seen_at + at_once);
  }

  frame frame_in(code_names::entry& code, frame place, bool is_leaf, std::uint64_t time,
                 runtime_context& context) {
    if (!code.function) {
      code.function = function_called(code.text);
      code.placed = offsets_.place(*code.function, code.start, code.end - code.start);
      has_interpreted_names_ = has_interpreted_names_ || code.text.find(":~") < 24;
    }
    if (may_be_former(code, time)) {
      const source_function either{"[ambiguous: " + function_called(code.replaced->text).name +
                                       " | " + code.function->name + "]",
                                   "[node]"};
      return context.sources.at_line(place.image, {&either});
    }
    code.seen_at = std::max(code.seen_at, time);
    const source_line line{&*code.function, code.function->first_line};
    return is_leaf ? context.sources.in_code(place.image, line, *code.placed, place.offset.value)
                   : context.sources.at_line(place.image, line);
  }

  std::function<std::string()> read_map_;
  code_names names_;
  code_offsets offsets_;
  std::uint64_t read_at_ = 0;
  std::int64_t unnamed_ = 0;
  std::int64_t unnamed_interpreted_ = 0;
  bool has_interpreted_names_ = false;
  bool has_dump_ = false;
};

static_assert(Runtime<runtime>);

}  // namespace opcore::detail::v8
