#pragma once

#include <opcore/base/large_buffer.hpp>
#include <opcore/base/threads.hpp>
#include <opcore/reports/detail/annotate/disassembly.hpp>
#include <opcore/reports/detail/annotate/loop_finder.hpp>
#include <opcore/reports/detail/annotate/sampled_code.hpp>

namespace opcore::detail {

/// One image's code, and what is known about its addresses.
template <class Code>
concept ImageCode = requires(Code& code, file_offset offset, elf_address at, std::uint64_t size) {
  { code.address_of(offset) } -> std::convertible_to<std::optional<elf_address>>;
  { code.read(at, size) } -> std::convertible_to<std::vector<code_run>>;
  { code.section_at(at) } -> std::convertible_to<std::string>;
  { code.symbol_at(at) } -> std::convertible_to<std::optional<symbol>>;
  { code.lines_at(at) } -> std::convertible_to<std::vector<source_location>>;
};

/// What a listing holds besides instructions and their samples.
struct listing_detail {
  bool lines = false;
  bool loops = false;
};

/// Disassembles the sampled functions of one image.
template <ImageCode Code>
class code_lister {
 public:
  code_lister(Code& code, const any_disassembler& decoder, naming& names, listing_detail detail)
      : code_{code}, decoder_{decoder}, names_{names}, detail_{detail} {}

  /// Adds the whole function if its extent is known, and else the code around its samples.
  void add(std::vector<code_listing>& listings, function_id id, const sampled_function& sampled) {
    const function& holder = names_[listed_ = id];
    samples_by_address pending;
    for (const auto& [frame, amount] : sampled.frames)
      if (const auto at = code_.address_of(names_.catalog[frame].offset))
        pending[*at].first += amount;
    for (const auto& [frame, amount] : sampled.calls)
      if (const auto at = code_.address_of(names_.catalog[frame].offset))
        pending[*at].second += amount;
    const auto keep = [&](code_listing made) {
      if (take_samples(made, pending)) listings.push_back(std::move(complete(made)));
    };

    for (const auto& [offset, size] : bodies_of(holder, sampled)) {
      const auto start = code_.address_of(offset);
      if (!start) continue;
      code_listing whole = decode(*start, size);
      whole.label = names_[holder.linkage_name];
      keep(std::move(whole));
    }
    for (elf_address listed_until{}; !pending.empty();) {
      const elf_address first = pending.begin()->first;
      // A call's address is within its instruction, so decoding cannot start there.
      code_listing stretch = is_sampled(pending.begin()->second.first)
                                 ? stretch_around(first, listed_until)
                                 : code_listing{{id, names_}};
      if (!stretch.instructions.empty()) {
        listed_until = end_of(stretch);
        stretch.label =
            fmt::format("{}+{:#x}", base_name(names_[names_.images.label(holder.image)]),
                        stretch.instructions.front().address.value);
        keep(std::move(stretch));
      }
      pending.erase(first);
    }
  }

 private:
  using samples_by_address = std::map<elf_address, std::pair<tallies, tallies>>;  // Own, and calls.
  static constexpr std::uint64_t longest_stretch = 4096;

  /// A runtime compiles a function many times, and inlines it into others.
  [[nodiscard]] std::map<file_offset, std::uint64_t> bodies_of(
      const function& holder, const sampled_function& sampled) const {
    std::map<file_offset, std::uint64_t> found;
    if (names_.catalog[holder.image].kind != image_kind::source) {
      if (holder.is_named && holder.size > 1) found.emplace(holder.start, holder.size);
      return found;
    }
    for (const auto& each : sampled.frames) {
      const frame place = names_.catalog[each.first];
      if (const symbol* body = names_.catalog[place.image].symbol_at(place.offset))
        found.emplace(body->start, body->size);
    }
    return found;
  }

  static elf_address end_of(const code_listing& made) {
    return made.instructions.back().address + made.instructions.back().decoded.size;
  }

  code_listing decode(elf_address start, std::uint64_t size) {
    constexpr std::size_t short_instruction = 3;
    const std::vector<code_run> runs = code_.read(start, size);
    code_listing made{{listed_, names_}};
    if (!runs.empty())
      reserve_large(made.instructions, runs.front().content.size() / short_instruction);
    disassemble(decoder_, runs, [&](elf_address at, instruction found) {
      made.instructions.push_back({at, std::move(found)});
      return true;
    });
    return made;
  }

  bool is_in_function(elf_address at) {
    const auto found = code_.symbol_at(at);
    return found && found->size > 1;
  }

  /// Without a function, only sampled addresses and the targets of branches are known to start
  /// instructions. So this goes on to where control leaves, and back as far as branches lead.
  code_listing stretch_around(elf_address sampled, elf_address listed_until) {
    code_listing made{{listed_, names_}};
    elf_address start = sampled;
    elf_address reach = sampled;
    disassemble(decoder_, code_.read(sampled, longest_stretch), [&](elf_address at, auto found) {
      if (at != sampled && is_in_function(at)) return false;
      const control_flow flow = found.flow;
      if (found.target && flow != control_flow::call) {
        const elf_address target = *found.target;
        if (flow == control_flow::branch) reach = std::max(reach, target);
        if (target < start && target >= listed_until && sampled - target < longest_stretch)
          start = target;
      }
      made.instructions.push_back({at, std::move(found)});
      return at < reach || (flow != control_flow::jump && flow != control_flow::stop);
    });
    if (start == sampled) return made;
    code_listing longer = decode(start, end_of(made) - start);
    const auto position = longer.position_of(sampled);
    const bool is_in_step = position && longer.instructions[*position].address == sampled;
    const bool is_free = std::ranges::none_of(longer.instructions, [&](const auto& each) {
      return each.address < sampled && is_in_function(each.address);
    });
    return is_in_step && is_free ? longer : made;
  }

  /// A sample inside an instruction counts for that instruction.
  static bool take_samples(code_listing& made, samples_by_address& pending) {
    if (made.instructions.empty()) return false;
    const auto first = pending.lower_bound(made.instructions.front().address);
    const auto last = pending.lower_bound(end_of(made));
    for (auto each = first; each != last; ++each) {
      listed_instruction& sampled = made.instructions[made.position_of(each->first).value_or(0)];
      sampled.amount += each->second.first;
      sampled.calls += each->second.second;
      made.amount += each->second.first;
    }
    const bool has_any = first != last;
    pending.erase(first, last);
    return has_any;
  }

  code_listing& complete(code_listing& made) {
    made.section = code_.section_at(made.instructions.front().address);
    for (listed_instruction& each : made.instructions) {
      const auto meant = each.decoded.target ? each.decoded.target : each.decoded.reference;
      if (auto found = meant ? code_.symbol_at(*meant) : std::nullopt) {
        each.symbol = std::move(found->name);
        each.symbol_offset = *meant - found->address;
      }
    }
    // Loops are found from the instructions and their symbols, which stay as they are.
    constexpr std::size_t worth_a_thread = 2000;
    const auto find_loops = [&made] { return loop_finder{made}.find(); };
    std::future<std::vector<code_loop>> coming;
    if (detail_.loops && made.instructions.size() >= worth_a_thread)
      coming = start_on_another_core(find_loops);
    if (detail_.lines)
      for (listed_instruction& each : made.instructions) each.source = source_at(each.address);
    if (detail_.loops) made.loops = coming.valid() ? coming.get() : find_loops();
    for (code_loop& each : made.loops) each.place = place_of(each, made);
    return made;
  }

  /// A loop's statement is taken to be its least inlined exit, and of those the first in the file.
  source_step place_of(const code_loop& loop, const code_listing& made) {
    std::vector<source_step> best;
    for (const std::size_t exit : loop.exits.empty() ? std::vector{loop.last} : loop.exits) {
      auto chain = source_at(made.instructions[exit].address);
      if (chain.empty() || chain.front().line == 0) continue;
      if (best.empty() ||
          std::pair{chain.size(), chain.front().line} < std::pair{best.size(), best.front().line})
        best = std::move(chain);
    }
    return best.empty() ? source_step{} : best.front();
  }

  std::vector<source_step> source_at(elf_address at) {
    std::vector<source_step> chain;
    for (const source_location& each : code_.lines_at(at)) {
      const auto [name, is_new] = shown_names_.try_emplace(names_.texts.intern(each.function));
      if (is_new && !each.function.empty())
        name->second = names_.texts.intern(names_.table.demangle(each.function));
      chain.push_back({names_[name->second], names_[names_.texts.intern(each.file)], each.line});
    }
    return chain;
  }

  Code& code_;
  const any_disassembler& decoder_;
  function_id listed_{};
  naming& names_;
  listing_detail detail_;
  std::map<text_id, text_id> shown_names_;
};

}  // namespace opcore::detail
