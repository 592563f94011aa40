// perf.data in file and pipe mode, plain and compressed.
#include <linux/perf_event.h>
#include <zstd.h>

#include <array>

#include "target.hpp"

namespace opcore::fuzz::perf_data_target {
namespace {

template <class... Words>
std::string words(Words... each) {
  return byte_writer{}.write(std::array{static_cast<std::uint64_t>(each)...}).data();
}

std::string padded(std::string text) { return text.append(8 - text.size() % 8, '\0'); }

std::string record(std::uint32_t type, unsigned misc, const std::string& body) {
  const perf_event_header header{type, static_cast<std::uint16_t>(misc),
                                 static_cast<std::uint16_t>(8 + body.size())};
  return byte_writer{}.write(header).append(body).data();
}

constexpr std::uint64_t thread = std::uint64_t{7} << 32U | 7U;
constexpr std::uint64_t event_id = 3;
constexpr std::uint64_t kernel_start = 0xffff'ffff'8100'0000;

std::string attributes() {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.size = sizeof attr;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                     PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                     PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = 0x1c0;
  attr.sample_id_all = 1;
  return byte_writer{}.write(attr).data();
}

std::string records() {
  const std::string trailer = words(thread, 1, event_id);
  const auto mapping = [&](std::uint32_t type, unsigned mode, std::uint64_t start,
                           const std::string& rest) {
    return record(type, mode, words(thread, start, 0x1000, 0) + rest + trailer);
  };
  const auto sample = [](unsigned mode, std::uint64_t ip) {
    return record(PERF_RECORD_SAMPLE, mode,
                  words(event_id, ip, thread, 5, 1000) +
                      words(5, PERF_CONTEXT_KERNEL, ip, PERF_CONTEXT_USER, 0x1010, 0x1020) +
                      words(PERF_SAMPLE_REGS_ABI_64, 0x7008, 0x7000, 0x1010) +
                      words(24, 0, 0x7020, 0x1020, 24));
  };
  return record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
                words(thread) + padded("p") + trailer) +
         mapping(PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, kernel_start,
                 padded("[kernel.kallsyms]_text")) +
         mapping(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0x1000,
                 words(0, 9, 0, 5) + padded("//anon")) +
         mapping(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, 0x2000,
                 words(20, 1, 2, 5) + padded("/p")) +
         record(PERF_RECORD_FORK, 0, words(thread + 1, thread + 1, 2) + trailer) +
         sample(PERF_RECORD_MISC_USER, 0x2010) + record(68, 0, "") +
         sample(PERF_RECORD_MISC_KERNEL, kernel_start + 8) +
         record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                words(event_id, 0x2010, thread, 1, 1000, 2, -640, 9, 0, 0)) +
         record(22, 0, words(9, 2, 0x2010, 0x2020) + trailer) +
         record(PERF_RECORD_LOST, 0, words(event_id, 2) + trailer) +
         record(PERF_RECORD_THROTTLE, 0, words(6, event_id, event_id) + trailer) +
         record(PERF_RECORD_EXIT, 0, words(thread, thread, 7) + trailer);
}

std::string feature_text(const std::string& text) {
  return byte_writer{}.write(static_cast<std::uint32_t>(padded(text).size())).data() + padded(text);
}

/// Two events, and the features for build ids and the architecture.
std::string file_mode() {
  const std::string data = records();
  const std::string ids = words(event_id, event_id + 1);
  const std::string events = attributes() + words(104, 8) + attributes() + words(112, 8);
  const std::string build_ids =
      record(67, PERF_RECORD_MISC_USER, std::string(28, '\1') + padded("/p"));
  const std::string machine = feature_text("x86_64");
  const std::size_t data_at = 120 + events.size();
  const std::size_t features_at = data_at + data.size() + 32;
  return "PERFILE2" +
         words(104, events.size() / 2, 120, events.size(), data_at, data.size(), 0, 0) +
         words(1U << 2U | 1U << 6U, 0, 0, 0) + ids + events + data +
         words(features_at, build_ids.size(), features_at + build_ids.size(), machine.size()) +
         build_ids + machine;
}

std::string pipe_mode(const std::string& data) {
  return "PERFILE2" + words(16) + record(64, 0, attributes() + words(event_id)) +
         record(78, 0, words(2, event_id) + padded("cpu-clock")) +
         record(80, 0, words(6) + feature_text("aarch64")) + data;
}

std::string compressed(const std::string& plain) {
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
  return record(81, 0, packed);
}

/// With the fields in the raw data.
std::string off_cpu() {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
  const std::string raw = words(thread, 900, 3, PERF_CONTEXT_USER, 0x1010, 0x1020, 0) + "    ";
  return "PERFILE2" + words(16) +
         record(64, 0, byte_writer{}.write(attr).data() + words(event_id)) +
         record(78, 0, words(2, event_id) + padded("offcpu-time")) +
         record(PERF_RECORD_SAMPLE, 0,
                byte_writer{}
                    .append(words(1000))
                    .write(static_cast<std::uint32_t>(raw.size()))
                    .append(raw)
                    .data());
}

strings seeds() {
  return {file_mode(), off_cpu(), pipe_mode(records()), pipe_mode(compressed(records()))};
}

const target registered{"perf_data", report_on, seeds};

}  // namespace
}  // namespace opcore::fuzz::perf_data_target
