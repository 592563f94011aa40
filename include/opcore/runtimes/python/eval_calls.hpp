#pragma once

#include <opcore/runtimes/python/stack_reader.hpp>

namespace opcore::detail::python {

/// Finds which native frame runs each Python frame.
class eval_calls {
 public:
  eval_calls(const interpreter& loaded, const native_stack& stack, const runtime_context& context)
      : loaded_{loaded}, stack_{stack}, context_{context} {
    for (std::size_t i = 0; i < stack.frames.size(); ++i)
      if (is_eval(i)) evals_.push_back(i);
  }

  /// The native frames that are known to be of the eval function, innermost first.
  [[nodiscard]] const std::vector<std::size_t>& known() const { return evals_; }

  /// For each Python frame, its native frame, or the number of those if it is beyond a cut. Nothing
  /// if the two stacks do not fit together.
  std::optional<std::vector<std::size_t>> pair_with(const python_stack& read) {
    return loaded_.offsets.has_inlined_calls() ? by_address(read) : by_count(read);
  }

  [[nodiscard]] bool is_in_interpreter(std::size_t i) const { return loaded_.holds(pc(i)); }

  /// Empty outside the interpreter's file, and where that is stripped.
  [[nodiscard]] std::string_view name(std::size_t i) const {
    const symbol* function =
        is_in_interpreter(i) ? context_.function_at(stack_.frames[i]) : nullptr;
    return function != nullptr && !function->placeholder ? std::string_view{function->name} : "";
  }

 private:
  [[nodiscard]] std::uint64_t pc(std::size_t i) const {
    return host_machine::code_address(
        stack_.registers[i].get(host_machine::program_counter).value_or(0));
  }

  /// 0 if it is not known.
  [[nodiscard]] std::uint64_t sp(std::size_t i) const {
    return i < stack_.frames.size()
               ? stack_.registers[i].get(host_machine::stack_pointer).value_or(0)
               : 0;
  }

  [[nodiscard]] bool is_eval(std::size_t i) const {
    return pc(i) - loaded_.eval_start < loaded_.eval_end - loaded_.eval_start;
  }

  [[nodiscard]] bool is_cut() const { return stack_.end != stack_end::complete; }

  /// Each eval call keeps a structure in its C frame, to which its Python frames lead.
  [[nodiscard]] std::optional<std::vector<std::size_t>> by_address(const python_stack& read) const {
    const std::size_t count = stack_.frames.size();
    std::vector<std::size_t> paired;
    std::size_t at = 0;
    for (const python_frame& each : read.frames) {
      const auto holds = [&] { return sp(at) <= each.eval_call && each.eval_call < sp(at + 1); };
      while (at < count && !holds()) ++at;
      // From 3.15 the chain ends in a frame of the thread state's own.
      if (at == count ? !is_cut() && each.running && !read.is_too_deep : !is_in_interpreter(at))
        return std::nullopt;
      paired.push_back(at);
    }
    // The last frame of a cut stack has no known size.
    if (is_cut() && !evals_.empty() && evals_.back() + 1 == count) {
      const auto first = std::ranges::find(paired, count);
      for (auto i = static_cast<std::size_t>(first - paired.begin()), start = i;
           i < paired.size() && read.frames[i].eval_call == read.frames[start].eval_call; ++i)
        paired[i] = count - 1;
    }
    // Only a call that is starting or ending has no frames.
    const auto idle = std::ranges::count_if(
        evals_, [&](std::size_t each) { return !std::ranges::binary_search(paired, each); });
    const bool fits = read.is_too_deep || idle == 0 || (idle == 1 && is_idle_plausible(paired));
    return fits ? std::optional{std::move(paired)} : std::nullopt;
  }

  [[nodiscard]] bool is_idle_plausible(const std::vector<std::size_t>& paired) const {
    return std::ranges::binary_search(paired, evals_.back()) || (is_cut() && !paired.empty());
  }

  /// Each eval call has one frame, except that the innermost may be starting or ending.
  std::optional<std::vector<std::size_t>> by_count(const python_stack& read) {
    const std::size_t wanted = read.frames.size();
    // In 3.9 the chain ends at a generator that passes on a `throw`, so the counts prove nothing.
    if (loaded_.offsets.minor == 9 && wanted != 0 && read.frames.back().is_suspended &&
        wanted + evals_.size() > 2)
      return std::nullopt;
    if (evals_.size() != wanted || is_cut()) add_cold_parts();
    if (auto found = evals_.size() < wanted && !is_cut() ? around_suspended(read) : std::nullopt)
      return found;
    std::vector<std::size_t> paired = evals_;
    if (paired.size() == wanted + 1 && wanted != 0 && !is_cut()) paired.erase(paired.begin());
    if (paired.size() < wanted && is_cut()) paired.resize(wanted, stack_.frames.size());
    if (read.is_too_deep) paired.resize(wanted, stack_.frames.size());
    return paired.size() == wanted ? std::optional{std::move(paired)} : std::nullopt;
  }

  /// A frame that has no eval call of its own goes with that of its caller.
  [[nodiscard]] std::optional<std::vector<std::size_t>> around_suspended(
      const python_stack& read) const {
    std::vector<std::size_t> paired(read.frames.size());
    std::size_t left = evals_.size();
    for (std::size_t i = paired.size(); i-- > 0;) {
      if (!read.frames[i].is_suspended && left-- == 0) return std::nullopt;
      if (left == evals_.size()) return std::nullopt;
      paired[i] = evals_[left];
    }
    return left <= 1 ? std::optional{std::move(paired)} : std::nullopt;
  }

  /// The compiler moves rare paths to a function of their own. In a stripped file that has no name,
  /// but it has the eval function's large frame.
  void add_cold_parts() {
    if (std::exchange(has_cold_parts_, true)) return;
    const auto size_of = [&](std::size_t i) { return sp(i + 1) - sp(i); };
    const auto model = std::ranges::find_if(
        evals_, [&](std::size_t each) { return each != 0 && sp(each + 1) != 0; });
    const std::uint64_t size = model != evals_.end() ? size_of(*model) : 0;
    for (std::size_t i = 0; i < stack_.frames.size(); ++i) {
      if (is_eval(i) || !is_in_interpreter(i)) continue;
      const bool is_part = name(i).empty()
                               ? size != 0 && size_of(i) == size && is_entered_as_eval(i)
                               : name(i).starts_with("_PyEval_EvalFrameDefault");
      if (is_part) evals_.push_back(i);
    }
    std::ranges::sort(evals_);
  }

  /// Its caller is in the interpreter, and is not the eval function.
  [[nodiscard]] bool is_entered_as_eval(std::size_t i) const {
    return i + 1 < stack_.frames.size() && is_in_interpreter(i + 1) && !is_eval(i + 1);
  }

  const interpreter& loaded_;
  const native_stack& stack_;
  const runtime_context& context_;
  std::vector<std::size_t> evals_;
  bool has_cold_parts_ = false;
};

}  // namespace opcore::detail::python
