#pragma once

#include <opcore/base/byte_writer.hpp>
#include <opcore/model/catalog.hpp>
#include <opcore/model/load_history.hpp>

// The fields of each kind of entry, listed once for both directions. A later version may add
// fields at the end of a list: readers skip what they do not know, and default what is missing.
namespace opcore::detail::native {

struct owned_symbol {
  image_id owner{};
  symbol named;
};

/// One level of the source behind an instruction. They are stored from the innermost.
struct owned_location {
  frame place{};
  std::uint32_t level = 0;
  source_location source;
};

/// The end of a long wait is known only after its beginning has been stored, so these are not in
/// the order of their numbers.
struct numbered_waker {
  waker_id number{};
  waker who;
};

struct counter_value {
  std::string name;
  std::uint64_t value = 0;
};

inline auto fields(recording_info& i) {
  return std::tie(i.command, i.host, i.kernel_release, i.machine, i.cpu, i.cpu_mhz, i.started,
                  i.cpu_type, i.separate_threads, i.separate_cpus, i.separate_libraries,
                  i.separate_kernel, i.program, i.run);
}
inline auto fields(event& e) {
  return std::tie(e.name, e.description, e.unit, e.period, e.frequency, e.unit_mask,
                  e.samples_kernel, e.samples_user, e.stacks, e.is_sampled, e.states_error);
}
inline auto fields(image& i) {
  return std::tie(i.kind, i.path, i.build_id, i.content_hash, i.base, i.base_symbol, i.pid,
                  i.created, i.problem);
}
inline auto fields(task& t) {
  return std::tie(t.pid, t.tid, t.comm, t.app, t.host, t.cgroup, t.cmdline);
}
inline auto fields(owned_symbol& s) {
  return std::tie(s.owner, s.named.name, s.named.start.value, s.named.size, s.named.address.value,
                  s.named.placeholder, s.named.aliases, s.named.folded);
}
inline auto fields(owned_location& l) {
  return std::tie(l.place.image, l.place.offset.value, l.level, l.source.function, l.source.file,
                  l.source.line, l.source.function_line, l.source.declaration);
}
inline auto fields(code_load& l) { return std::tie(l.owner, l.time, l.address, l.size, l.name); }
inline auto fields(call_group& g) {
  return std::tie(g.stack, g.task, g.calls, g.is_timed, g.total, g.longest, g.recursive);
}
inline auto fields(code_page& p) {
  return std::tie(p.owner, p.address, p.sampled_lines, p.content);
}
inline auto fields(numbered_waker& w) {
  return std::tie(w.number, w.who.is, w.who.task, w.who.stack);
}
inline auto fields(heap_size& h) { return std::tie(h.time, h.bytes); }
inline auto fields(counter_value& c) { return std::tie(c.name, c.value); }
inline auto fields(notice& n) { return std::tie(n.text, n.remedy); }

template <class T>
void put_field(byte_writer& out, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    out.counted(value);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    out.varint(value.size());
    for (const std::string& each : value) out.counted(each);
  } else if constexpr (std::is_same_v<T, double>) {
    out.write(value);
  } else if constexpr (std::is_signed_v<T>) {
    out.signed_varint(value);
  } else {
    out.varint(static_cast<std::uint64_t>(value));
  }
}

template <class T>
void get_field(byte_cursor& in, T& value) {
  if (in.at_end()) return;
  if constexpr (std::is_same_v<T, std::string>) {
    value = in.counted();
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    for (std::uint64_t left = in.varint(); left > 0; --left) value.emplace_back(in.counted());
  } else if constexpr (std::is_same_v<T, double>) {
    value = in.read<double>();
  } else if constexpr (std::is_signed_v<T>) {
    value = static_cast<T>(in.signed_varint());
  } else {
    value = static_cast<T>(in.varint());
  }
}

template <class Entry>
void put_entry(byte_writer& out, Entry entry) {
  byte_writer body;
  std::apply([&](const auto&... field) { (put_field(body, field), ...); }, fields(entry));
  out.counted(body.data());
}

template <class Entry>
Entry get_entry(byte_cursor& in) {
  Entry entry{};
  byte_cursor body{in.counted()};
  std::apply([&](auto&... field) { (get_field(body, field), ...); }, fields(entry));
  return entry;
}

}  // namespace opcore::detail::native
