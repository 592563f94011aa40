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
    const frame_reader::result found = reader_->read(callee, read_since_, context);
    if (found.named) named_.emplace_back(callee.depth, *found.named);
    return found.step;
  }

  void translate(native_stack& stack, runtime_context& /*context*/) {
    for (const auto& [depth, named] : named_)
      if (depth < stack.frames.size()) stack.frames[depth] = named;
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
  std::vector<std::pair<std::size_t, frame>> named_;  // In the walk under way, by depth.
  std::uint64_t read_since_ = 0;
  int tries_ = 0;
  bool is_refused_ = false;
};

static_assert(UnwindingRuntime<runtime>);

}  // namespace opcore::detail::hotspot
