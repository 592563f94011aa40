#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/record/control/client.hpp>
#include <opcore_disasm/instruction_effects.hpp>

#include "tools.hpp"

namespace opcore::tools {
namespace {

using verb = detail::control_request::verb;

/// One call of `opcontrol`: an action, settings, or both.
class control_call {
 public:
  explicit control_call(arguments given) {
    command_line flags{
        "opcontrol [SETTINGS] [ACTION]",
        "Records the whole system in the background. Settings are kept for later calls.",
        "  opcontrol --separate=kernel --callgraph=16\n  opcontrol --reset; opcontrol --start\n"
        "  opcontrol --stop; opreport -l\n  opcontrol --shutdown"};
    settings_.decoder = decode_effect;
    flags.free_short_help();
    declare_actions(flags);
    declare_settings(flags);
    if (given.empty()) given = {"--help"};
    if (const arguments words = flags.parse(given); !words.empty())
      throw error{"'" + words[0] + "' is not a flag", "", "'opcontrol --help' lists them."};
    if (!events_.empty()) set("event", detail::join(events_, ","));
    takes_settings_ = action_.empty() || action_ == "setup" || action_.starts_with("start");
    if (action_ == "setup" && changed_.empty())
      throw error{"--setup has no settings to store", "", "Add some, such as --no-vmlinux."};
    if (!takes_settings_ && changed_.size() > changed_.count("session-dir"))
      throw error{"settings cannot be combined with --" + action_, "",
                  "Give them in a call of their own, or with --start."};
  }

  int run() {
    if (action_ == "list-events") return ophelp({});
    // A daemon stays where it was started, whatever has been set since.
    const detail::control_client active{settings_.get("running-in")};
    const bool stays = !changed_.contains("session-dir") && !active.session_dir().empty() &&
                       active.ask({verb::status});
    const detail::control_client daemon{stays ? active.session_dir() : settings_.session_dir()};
    const auto status = daemon.ask({verb::status});
    if (const auto stale = status ? std::nullopt : daemon.take_stale_lock()) warn(*stale);
    if (takes_settings_ && !changed_.empty()) {
      settings_.save();
      if (status && !status->ends_with(settings_.describe()))
        note({"the daemon keeps its old settings until opcontrol --shutdown"});
    }
    perform(daemon, status);
    out_.finish();
    return 0;
  }

 private:
  void set(const std::string& name, const std::string& value) {
    settings_.set(name, value);
    changed_.insert(name);
  }

  void choose(const std::string& action) {
    if (!action_.empty() && action_ != "setup" && action != action_)
      throw error{"--" + action_ + " and --" + action + " cannot be combined", "",
                  "Run opcontrol once for each."};
    action_ = action;
  }

  void declare_actions(command_line& flags) {
    const auto action = [&](const std::string& names, const char* help) {
      flags.flag(
          names, [this, name = names.substr(names.find("--") + 2)] { choose(name); }, help);
    };
    action("--init", "Check that this kernel can be profiled");
    action("--setup", "Store the settings that follow (optional)");
    action("--start-daemon", "Start the daemon, paused");
    action("-s,--start", "Start sampling, and the daemon if need be");
    action("-d,--dump", "Write out everything sampled so far");
    action("-t,--stop", "Dump, and pause");
    action("-h,--shutdown", "Dump, and end the daemon");
    action("--deinit", "The same");
    action("--reset", "Empty the current session");
    flags.option(
        "--save", "NAME",
        [this](const std::string& name) {
          choose("save");
          saved_name_ = name;
        },
        "Keep the current session as NAME, and start an empty one");
    action("--status", "Show the daemon's state and settings");
    action("-l,--list-events", "List the events, as ophelp does");
  }

  void declare_settings(command_line& flags) {
    const auto setting = [&](const std::string& names, const char* kind, const char* help) {
      flags.option(
          names, kind,
          [this, name = names.substr(names.find("--") + 2)](const std::string& value) {
            set(name, value);
          },
          help);
    };
    flags.repeated("-e,--event", "SPEC", events_, "As for operf, or 'default' (repeatable)");
    setting("-p,--separate", "LIST",
            "What reports keep apart: none, lib, kernel, thread, cpu, all");
    setting("-c,--callgraph", "DEPTH", "0 for no stacks; any other depth records whole ones");
    setting("-i,--image", "PATHS",
            "Keep only the samples of these programs and libraries, or 'all'");
    setting("--vmlinux", "FILE",
            "The running kernel's file, for its source lines and instructions");
    flags.flag(
        "--no-vmlinux", [this] { set("vmlinux", ""); },
        "Name the kernel's code from /proc/kallsyms (the default)");
    setting("--session-dir", "DIR", "Record into DIR/samples (default /var/lib/oprofile)");
    for (const std::string_view each : detail::control_settings::buffer_sizes)
      setting("--" + std::string{each}, "N", "Accepted for OProfile's scripts");
    flags.obsolete("--kernel-range", "START,END", "the kernel's range is found by itself");
    flags.obsolete("--xen", "FILE", "Xen's hypervisor is not profiled");
    flags.obsolete("--active-domains", "LIST", "Xen's domains are not profiled");
    flags.obsolete("--s390hwsampbufsize", "N", "s390 is not supported");
    flags.flag("-V,--verbose", verbosity_, "Accepted for OProfile's scripts");
  }

  void perform(const detail::control_client& daemon, const std::optional<std::string>& status) {
    if (action_ == "init") {
      const detail::sampling_plan check{{.whole_system = true}};
    } else if (action_.starts_with("start")) {
      start(daemon, status);
    } else if (action_ == "status") {
      out_.write(status.value_or("Daemon not running\n" + settings_.describe()));
    } else if (action_ == "reset" || action_ == "save") {
      put_away(daemon);
    } else if (action_ == "dump" || action_ == "stop" || action_ == "shutdown" ||
               action_ == "deinit") {
      const verb wanted = action_ == "dump"   ? verb::dump
                          : action_ == "stop" ? verb::stop
                                              : verb::shut_down;
      if (!daemon.ask({wanted})) {
        if (action_ != "deinit") note({"Daemon not running"});
        return;
      }
      if (wanted != verb::dump) out_.write("Stopping profiling.\n");
      if (wanted == verb::shut_down) out_.write("Killing daemon.\n");
    }
  }

  void start(const detail::control_client& daemon, const std::optional<std::string>& status) {
    if (!status) {
      for (const std::string& each : detail::control_client::launch(settings_)) note({each});
      settings_.set("running-in", daemon.session_dir());
      settings_.save();
      out_.print("Using log file {}\nDaemon started.\n",
                 detail::daemon_log_path(daemon.session_dir()));
      if (detail::absolute_path(detail::default_session_dir()) !=
          detail::absolute_path(daemon.session_dir()))
        note({"reports in this folder need --session-dir " + daemon.session_dir()});
    } else if (action_ == "start-daemon" || status->starts_with("Daemon running")) {
      note({"the daemon is running already"});
    }
    if (action_ != "start") return;
    if (!daemon.ask({verb::start}))
      throw error{"the daemon has ended", "",
                  "Its log is " + detail::daemon_log_path(daemon.session_dir())};
    out_.write("Profiler running.\n");
  }

  void put_away(const detail::control_client& daemon) const {
    const bool saves = action_ == "save";
    if (daemon.ask({saves ? verb::save : verb::reset, saved_name_})) return;
    bool has_session = detail::is_directory(daemon.session_dir() + "/samples");
    if (has_session) {
      detail::session_folder session{daemon.session_dir()};
      if (saves) has_session = session.save(saved_name_);
      if (!saves) session.reset();
    }
    if (saves && !has_session) note({"there is no current session to save"});
  }

  detail::control_settings settings_ = detail::control_settings::load();
  std::set<std::string> changed_;
  bool takes_settings_ = false;
  arguments events_;
  std::string action_;
  std::string saved_name_;
  std::string verbosity_;
  detail::text_sink out_;
};

}  // namespace

int opcontrol(const arguments& given) { return control_call{given}.run(); }

}  // namespace opcore::tools
