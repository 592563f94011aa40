#pragma once

#include <opcore/analysis/detail/chosen_calls.hpp>
#include <opcore/base/byte_writer.hpp>
#include <opcore/formats/detail/text_sink.hpp>
#include <opcore/oprofile/detail/gprof_data.hpp>
#include <opcore/oprofile/gprof.hpp>
#include <opcore/symbols/file_symbols.hpp>

namespace opcore::detail {

/// Writes a version 1 `gmon.out`, as <sys/gmon_out.h> lays it out.
inline void write_gmon(text_sink& out, const gprof_data& data, bool is_64_bit) {
  constexpr std::uint64_t bin_size = 2;
  constexpr std::uint64_t fullest_bin = 0xffff;
  byte_writer file;
  const auto address = [&](std::uint64_t at) {
    is_64_bit ? file.write(at) : file.write(static_cast<std::uint32_t>(at));
  };
  file.append("gmon").write(std::array<std::uint32_t, 4>{1});

  const std::uint64_t low =
      data.samples.empty() ? 0 : data.samples.begin()->first / bin_size * bin_size;
  std::vector<std::uint64_t> bins(
      data.samples.empty() ? 0 : (data.samples.rbegin()->first - low) / bin_size + 1);
  for (const auto& [at, count] : data.samples) bins[(at - low) / bin_size] += count;
  // gprof adds up histograms of one range, so what a bin cannot hold goes into a further one.
  for (bool has_more = !bins.empty(); has_more;) {
    file.write('\0');
    address(low);
    address(low + bins.size() * bin_size);
    file.write(static_cast<std::uint32_t>(bins.size()))
        .write(std::uint32_t{1})
        .append("samples")
        .append(std::string(8, '\0'))
        .write('1');
    has_more = false;
    for (std::uint64_t& rest : bins) {
      file.write(static_cast<std::uint16_t>(std::min(rest, fullest_bin)));
      rest -= std::min(rest, fullest_bin);
      has_more = has_more || rest != 0;
    }
  }
  for (const auto& [ends, count] : data.arcs) {
    file.write('\1');
    address(ends.first);
    address(ends.second);
    file.write(static_cast<std::uint32_t>(std::min<std::uint64_t>(count, 0xffffffff)));
  }
  out.write(file.data());
}

}  // namespace opcore::detail

OPCORE_API opcore::oprofile::gmon_calls opcore::oprofile::write_gmon(const output& out,
                                                                     const dataset& data,
                                                                     const specification& asked,
                                                                     double threshold) {
  using namespace detail;
  auto* symbols = dynamic_cast<file_symbols*>(naming_of(data).table.files.get());
  if (symbols == nullptr)
    throw error{data.samples().empty()
                    ? "there are no samples for a gmon.out"
                    : "a gmon.out needs a dataset that was loaded with a symbolizer"};
  naming_of(data).note_stack_walk();
  const auto calls = chosen_calls(data);
  const image& owner = gprof_data::choose_image(data.samples(), calls, data.catalog(), asked);
  binary* code = symbols->images().open(owner);
  if (code == nullptr) {
    const notice why = symbols->explain_missing_lines(owner).value_or(
        notice{"it is not a file", "Name a program or a library."});
    throw error{why.text, owner.path, why.remedy};
  }
  const auto address_of = [&](frame place) -> std::optional<std::uint64_t> {
    const auto at = code->elf().to_address(place.offset);
    return at ? std::optional{at->value} : std::nullopt;
  };
  gprof_data content{data.samples(), data.arcs(), owner.id, address_of, threshold};
  const std::uint64_t left_out = content.use_counts(calls, naming_of(data), owner.id, address_of);
  detail::write_gmon(sink_of(out), content, code->elf().is_64_bit());
  sink_of(out).finish();
  return {!calls.empty(), left_out};
}
