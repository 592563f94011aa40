#pragma once

#include <opcore/base/duration.hpp>
#include <opcore/runtimes/hotspot/frame_reader.hpp>

namespace opcore::detail::hotspot {

/// Unwinds through a JVM's generated code, and puts Java methods in its place.
class runtime : boost::noncopyable {
 public:
  runtime(build file, std::uint64_t bias, process_memory::reader read,
          std::function<bool()> is_forbidden)
      : file_{std::move(file)},
        bias_{bias},
        memory_{std::move(read)},
        is_forbidden_{std::move(is_forbidden)} {}

  std::optional<guided_step> step(const generated_frame& callee, const user_state& sampled,
                                  runtime_context& context) {
    // What is read after a sample also serves the later ones up to that moment.
    if (sampled.time == 0 || sampled.time > read_since_) {
      read_since_ = now();
      memory_.forget();
      if (reader_) reader_->begin_pass();
      if (!reader_ && !is_refused_) start(context.catalog);
    }
    const auto pc = callee.registers.get(host_machine::program_counter).value_or(0);
    if (!reader_ || !reader_->covers(host_machine::code_address(pc))) return std::nullopt;
    frame_reader::result found = reader_->read(callee, read_since_, context);
    if (!named_.empty() && named_.back().first == callee.depth) named_.pop_back();
    if (!found.frames.empty()) named_.emplace_back(callee.depth, std::move(found.frames));
    return found.step;
  }

  void translate(native_stack& stack, runtime_context& /*context*/) {
    if (named_.empty()) return;
    std::vector<frame> frames;
    std::vector<register_set> registers;
    registers.reserve(2 * stack.frames.size());
    auto next = named_.begin();
    for (std::size_t depth = 0; depth < stack.frames.size(); ++depth) {
      if (next == named_.end() || next->first != depth)
        frames.push_back(stack.frames[depth]);
      else
        std::ranges::copy(next++->second, std::back_inserter(frames));
      registers.resize(frames.size(), stack.registers[depth]);
    }
    stack.frames = std::move(frames);
    stack.registers = std::move(registers);
    named_.clear();
  }

 private:
  /// The first generated code runs while the JVM is still setting itself up, so this may fail at
  /// first.
  void start(catalog& catalog) {
    constexpr int most_tries = 200;
    const auto refuse = [&](const notice& why) {
      is_refused_ = true;
      catalog.warn(why);
    };
    const auto unknown = [&](const std::string& what) {
      return native_only("Java", file_.path + " " + what, "opcore reads HotSpot 17, 21 and 25.");
    };
    try {
      if (!vm_) vm_.emplace(memory_, file_, bias_);
      if (const int version = vm_->version(); version != 25 && (version < 17 || version > 22))
        return refuse(unknown(fmt::format("is version {}", version)));
      reader_.emplace(memory_, *vm_);
    } catch (const malformed& failure) {
      if (is_forbidden_()) return refuse(memory_is_forbidden("Java"));
      if (++tries_ == most_tries)
        refuse(unknown(fmt::format("cannot be read: {}", failure.cause())));
    }
  }

  build file_;
  std::uint64_t bias_;
  process_memory memory_;
  std::function<bool()> is_forbidden_;
  std::optional<vm_structs> vm_;
  std::optional<frame_reader> reader_;
  std::vector<std::pair<std::size_t, decltype(frame_reader::result::frames)>>
      named_;  // In the walk under way, by depth.
  std::uint64_t read_since_ = 0;
  int tries_ = 0;
  bool is_refused_ = false;
};

static_assert(UnwindingRuntime<runtime>);

}  // namespace opcore::detail::hotspot
