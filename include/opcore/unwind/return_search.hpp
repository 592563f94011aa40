#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <opcore/unwind/instruction_cache.hpp>
#include <opcore/unwind/symbolic_state.hpp>

namespace opcore::detail {

/// An unwind rule that was found by following the instructions to a return.
struct followed_rule {
  /// What the path had to assume at a jump through a register.
  enum class guess : std::uint8_t { none, tail_call, switch_case };

  symbolic_value return_address{};
  symbolic_value stack_pointer{};
  std::vector<std::pair<std::size_t, symbolic_value>> saved{};  ///< The callee-saved registers.
  guess assumes = guess::none;
};

/// Whether a function comes back to its caller.
enum class returning : std::uint8_t { yes, never, unknown };

/// Follows the code from one place to its returns, and sees what they do with the stack.
///
/// Compilers and careful assembly give a place one frame layout, whichever way leads to it. So any
/// path to a return gives the rule, whether or not the program would take it. Paths with fewer
/// calls come first, since a call may not return, and those that need a guess come last.
template <class Arch>
class return_search {
 public:
  struct bounds {
    std::size_t most_rules = 1;
    std::size_t most_steps = 30'000;
    /// A switch is taken to go on behind its jump, but not from here on.
    file_offset function_end{~std::uint64_t{0}};
  };
  using return_test = std::function<returning(frame entry)>;

  return_search(instruction_cache& code, return_test returns, bounds limits)
      : code_{code}, returns_{std::move(returns)}, limits_{limits} {}

  /// From an instruction that is about to run.
  std::vector<followed_rule> from(frame start) {
    waiting_[0].push_back({start, symbolic_state<Arch>{history_}});
    return run();
  }

  /// From behind a call that is in progress. `callee` is its target, if that is known.
  std::vector<followed_rule> behind_call(frame start, std::optional<frame> callee) {
    path first{start, symbolic_state<Arch>{history_}};
    if (pass_call(first, callee)) waiting_[0].push_back(std::move(first));
    return run();
  }

  /// False if it gave up, or met code that it could not read or a return that it could not use.
  [[nodiscard]] bool has_seen_all() const { return has_seen_all_ && steps_ < limits_.most_steps; }

 private:
  using control = instruction_effect::control;
  using guess = followed_rule::guess;
  static constexpr std::size_t with_guesses = 1;

  struct path {
    frame at;
    symbolic_state<Arch> state;
    guess assumes = guess::none;
    std::uint32_t last_call = 0;  ///< In `calls_`, counted from 1.
  };

  /// A call that may or may not return.
  struct passed_call {
    symbolic_value stack_pointer;
    std::uint32_t earlier;
  };

  std::vector<followed_rule> run() {
    const auto has_enough = [&](std::size_t queue) {
      // Guesses are all wanted, to be compared, unless there is a rule that needs none.
      const bool is_certain = !found_.empty() && found_.front().assumes == guess::none;
      return is_certain && (queue == with_guesses || found_.size() >= limits_.most_rules);
    };
    for (std::size_t queue = 0; queue < waiting_.size(); ++queue) {
      while (!waiting_.at(queue).empty() && !has_enough(queue) && steps_ < limits_.most_steps) {
        path next = std::move(waiting_.at(queue).back());
        waiting_.at(queue).pop_back();
        follow(next, waiting_.at(queue));
      }
    }
    return std::move(found_);
  }

  /// A loop that moves the stack pointer gives a place several layouts, so each is followed.
  bool is_new(const path& walked) {
    constexpr std::int32_t deepest = 4096;
    const symbolic_value& sp = walked.state[Arch::stack_pointer];
    const std::int32_t depth = sp.is_known() ? sp.offsets.at(sp.loads) : 0;
    const auto [first, is_first] = depths_.try_emplace(walked.at.offset.value, depth);
    if (is_first) return true;
    return first->second != depth && std::abs(std::int64_t{depth} - first->second) <= deepest &&
           other_depths_.emplace(walked.at.offset.value, depth).second;
  }

  void follow(path& walked, std::deque<path>& waiting) {
    for (bool is_joint = true; steps_++ < limits_.most_steps;) {
      if (is_joint && !is_new(walked)) return;
      const auto effect = code_.at(walked.at);
      has_seen_all_ = has_seen_all_ && effect;
      if (!effect || effect->flow == control::trap) return;
      walked.state.apply(*effect);
      const frame following{walked.at.image, walked.at.offset + effect->size};
      std::optional<frame> target;
      if (effect->distance)
        target = {walked.at.image,
                  walked.at.offset + static_cast<std::uint64_t>(*effect->distance)};
      walked.at = following;
      is_joint = effect->flow != control::next;
      switch (effect->flow) {
        case control::returns: return add_rule(walked);
        case control::tail_call: return leave(walked);
        case control::call:
          if (pass_call(walked, target)) waiting.push_front(walked);
          return;
        case control::branch: {
          // The way out tends to be further down.
          path other = walked;
          (target->offset > following.offset ? walked : other).at = *target;
          waiting.push_back(other);
          break;
        }
        case control::jump:
          if (!target) return guess_at_jump(walked);
          walked.at = *target;
          break;
        default: break;
      }
    }
  }

  void guess_at_jump(path& walked) {
    if (walked.at.offset < limits_.function_end) {
      path into_case = walked;
      into_case.assumes = guess::switch_case;
      waiting_[with_guesses].push_back(std::move(into_case));
    }
    walked.assumes = std::max(walked.assumes, guess::tail_call);
    leave(walked);
  }

  /// False if the path ends there.
  bool pass_call(path& walked, std::optional<frame> callee) {
    const returning known = callee ? returns_(*callee) : returning::unknown;
    walked.state.clobber(Arch::changed_by_calls);
    if (known != returning::unknown) return known == returning::yes;
    calls_.push_back({walked.state[Arch::stack_pointer], walked.last_call});
    walked.last_call = static_cast<std::uint32_t>(calls_.size());
    return true;
  }

  void leave(path& walked) {
    walked.state.apply(Arch::plain_return());
    add_rule(walked);
  }

  /// Behind a call that never returns there may be another function, whose return then seems to be
  /// ours. It shows in a return address that lies right at the stack pointer of that call.
  [[nodiscard]] bool has_left_function(const path& walked) const {
    if (Arch::has_link_register) return false;
    const symbolic_value slot = walked.state[Arch::stack_pointer].plus(-8);
    for (std::uint32_t next = walked.last_call; next != 0; next = calls_[next - 1].earlier)
      if (calls_[next - 1].stack_pointer == slot) return true;
    return false;
  }

  void add_rule(const path& walked) {
    followed_rule rule{walked.state[Arch::program_counter], walked.state[Arch::stack_pointer]};
    rule.assumes = walked.assumes;
    if (!rule.return_address.is_known() || has_left_function(walked)) {
      has_seen_all_ = false;
      return;
    }
    const auto same =
        std::ranges::find(found_, rule.return_address, &followed_rule::return_address);
    if (same != found_.end() && same->assumes <= rule.assumes) return;
    if (same != found_.end()) found_.erase(same);
    for (std::size_t i = 0; i < Arch::program_counter; ++i)
      if ((Arch::changed_by_calls >> i & 1U) == 0 && i != Arch::stack_pointer)
        rule.saved.emplace_back(i, walked.state[i]);
    // A guess counts only if nothing better turns up.
    if (rule.assumes != guess::none && !found_.empty() && found_.front().assumes == guess::none)
      return;
    if (rule.assumes == guess::none)
      std::erase_if(found_, [](const followed_rule& each) { return each.assumes != guess::none; });
    found_.push_back(std::move(rule));
  }

  instruction_cache& code_;
  return_test returns_;
  bounds limits_;
  typename symbolic_state<Arch>::history history_;
  // Taken from the back, where those with fewest calls are.
  std::array<std::deque<path>, 2> waiting_;
  std::vector<passed_call> calls_;
  boost::unordered_flat_map<std::uint64_t, std::int32_t> depths_;
  boost::unordered_flat_set<std::pair<std::uint64_t, std::int32_t>> other_depths_;
  std::vector<followed_rule> found_;
  std::size_t steps_ = 0;
  bool has_seen_all_ = true;
};

}  // namespace opcore::detail
