#pragma once

#include <opcore/runtimes/python/eval_calls.hpp>
#include <opcore/runtimes/python/line_table.hpp>
#include <opcore/runtimes/python/qualified_names.hpp>
#include <opcore/runtimes/python/recent_reads.hpp>

namespace opcore::detail::python {

/// Puts Python functions in place of the interpreter's eval frames.
class runtime {
 public:
  struct host {
    /// The frames that a sample's thread is proven to have had; nothing if they were not read.
    std::function<std::optional<python_stack>(const user_state&)> frames_of;
    std::function<bool(const user_state&)> is_forbidden;  ///< Whether its memory is closed to us.
    std::function<std::string(const user_state&, const std::string& path)> read_source;
  };

  runtime(const interpreter& loaded, host access) : loaded_{loaded}, host_{std::move(access)} {}

  [[nodiscard]] const interpreter& loaded() const { return loaded_; }

  void translate(native_stack& stack, runtime_context& context) {
    eval_calls calls{loaded_, stack, context};
    const auto read = host_.frames_of(stack.sampled);
    if (const auto paired = read ? calls.pair_with(*read) : std::nullopt) {
      if (!paired->empty() && paired->front() < stack.frames.size())
        recent_.add(stack, paired->front(), *read);
      return replace(stack, context, calls, *read, *paired);
    }
    if (calls.known().empty()) return;
    if (!read && host_.is_forbidden(stack.sampled))
      return context.catalog.warn(memory_is_forbidden("Python"));
    const std::size_t innermost = calls.known().front();
    const auto like = recent_.find(stack, innermost);
    if (const auto paired = like && like->is_whole ? calls.pair_with(like->frames) : std::nullopt)
      return replace(stack, context, calls, like->frames, *paired);
    if (like)
      stack.frames[innermost] = frame_of(like->frames.frames.front(), stack.sampled, context);
    stack.frames.resize(innermost + 1);
    stack.registers.resize(innermost + 1);
    stack.end = stack_end::late_read;
  }

 private:
  /// Functions that only pass a call on, and would hide which Python function has called which.
  static bool only_passes_on(std::string_view name) {
    constexpr std::string_view list =
        " _PyEval_Vector _PyEval_EvalFrame _PyEval_EvalCode _PyEval_EvalCodeWithName call_function "
        "_PyFunction_Vectorcall function_code_fastcall method_vectorcall do_call_core "
        "PyObject_Vectorcall _PyObject_VectorcallTstate PyObject_Call _PyObject_Call "
        "PyVectorcall_Call _PyVectorcall_Call ";
    return !name.empty() && list.find(" " + std::string{name.substr(0, name.find('.'))} + " ") !=
                                std::string_view::npos;
  }

  void replace(native_stack& stack, runtime_context& context, const eval_calls& calls,
               const python_stack& read, const std::vector<std::size_t>& paired) {
    native_stack made{stack.sampled, {}, {}, read.is_too_deep ? stack_end::too_deep : stack.end};
    made.frames.reserve(stack.frames.size() + paired.size() + 1);
    made.registers.reserve(made.frames.capacity());
    const auto add = [&](frame place, const register_set& registers) {
      made.frames.push_back(place);
      made.registers.push_back(registers);
    };
    const std::size_t count = stack.frames.size();
    std::size_t next = 0;
    std::size_t native = 0;  // The first that has not been dealt with.
    while (next < paired.size()) {
      const std::size_t eval = paired[next];
      if (!read.frames[next].running) {
        ++next;
        continue;
      }
      if (native <= eval) {
        for (const std::size_t kept : between(native, eval, stack, context, calls))
          add(stack.frames[kept], stack.registers[kept]);
        // The native frames from here to the next Python frame are missing.
        if (eval == count) add(truncation_mark(made.end), {});
        native = eval + 1;
      }
      add(frame_of(read.frames[next++], stack.sampled, context),
          eval < count ? stack.registers[eval] : register_set{});
    }
    if (!read.is_too_deep || made.frames.empty())
      for (const std::size_t kept : between(native, count, stack, context, calls))
        add(stack.frames[kept], stack.registers[kept]);
    stack.frames = std::move(made.frames);
    stack.registers = std::move(made.registers);
    stack.end = made.end;
  }

  /// The native frames to show from `first`, which follows a Python frame unless it is 0, to `end`.
  std::vector<std::size_t> between(std::size_t first, std::size_t end, const native_stack& stack,
                                   const runtime_context& context, const eval_calls& calls) {
    const bool ends_in_python = end < stack.frames.size();
    // With -X perf, a generated trampoline calls the eval function.
    if (first != 0 && first < end &&
        context.catalog[stack.frames[first].image].kind == image_kind::anonymous)
      ++first;
    // The tail-calling interpreter has a function for each bytecode.
    if (ends_in_python && first < end && calls.name(end - 1).starts_with("_TAIL_CALL_")) --end;
    std::vector<std::size_t> kept;
    bool is_all_glue = first != 0 && ends_in_python;
    for (std::size_t i = first; i < end; ++i) {
      kept.push_back(i);
      is_all_glue = is_all_glue && calls.is_in_interpreter(i) &&
                    memoized(is_glue_, stack.frames[i].offset.value,
                             [&] { return only_passes_on(calls.name(i)); });
    }
    if (is_all_glue) kept.clear();
    return kept;
  }

  frame frame_of(const python_frame& read, const user_state& sampled, runtime_context& context) {
    const code& running = *read.running;
    const std::uint32_t line = read.position ? line_at(loaded_.offsets.minor, running.line_table,
                                                       running.function.first_line, *read.position)
                                             : 0;
    return context.sources.at_line(image_id::unknown,
                                   {&qualified(running.function, sampled), line});
  }

  const source_function& qualified(const source_function& bare, const user_state& sampled) {
    if (loaded_.offsets.minor >= 11) return bare;
    return memoized(qualified_, bare.key, [&] {
      const qualified_names& names = memoized(modules_, bare.file, [&] {
        return qualified_names{host_.read_source(sampled, bare.file)};
      });
      return source_function{names.of(bare.name, bare.first_line), bare.file, bare.first_line};
    });
  }

  interpreter loaded_;
  host host_;
  recent_reads recent_;
  boost::unordered_flat_map<std::uint64_t, bool> is_glue_;
  std::unordered_map<std::uint64_t, source_function> qualified_;
  std::map<std::string, qualified_names> modules_;
};

static_assert(Runtime<runtime>);

}  // namespace opcore::detail::python
