#pragma once

#include <opcore/runtimes/hotspot/methods.hpp>

namespace opcore::detail::hotspot {

/// How much of a compiled method's frame exists at some instruction.
struct frame_extent {
  std::uint64_t size = 0;  ///< From the stack pointer to the caller's.
  /// If not, the caller's frame pointer is still in its register, as is the link register.
  bool has_record = true;
};

/// A method at one of its bytecodes.
struct scope {
  std::shared_ptr<const method> running;
  std::int64_t index = -1;
};

/// A compiled method, and then those that are inlined at some instruction.
using scope_chain = std::vector<scope>;

/// One piece of the code cache: a compiled method, the interpreter, or some stubs.
struct blob {
  /// Where a compiled method's debug information says which bytecode an address belongs to.
  struct debug_point {
    std::uint32_t offset = 0;  ///< From the start of the code.
    std::uint32_t scope = 0;   ///< In `scopes`; 0 for none.
  };

  std::string name{};
  std::uint64_t code_start = 0;
  std::uint64_t code_end = 0;
  std::uint64_t frame_size = 0;  ///< In bytes, with the return address; 0 if it is not fixed.
  std::int32_t frame_complete = -1;

  // The rest is for compiled methods.
  std::shared_ptr<const method> compiled{};
  std::uint64_t entry = 0;
  bool is_for_loop = false;  ///< It takes over from the interpreter in a loop.
  std::array<std::uint64_t, 2> deoptimization_handlers{};
  std::uint64_t original_pc_offset = 0;
  std::vector<debug_point> points{};
  std::string scopes{};
  std::string metadata{};
  std::string code{};

  // What the unwinder has found out.
  std::optional<source_function> stub{};
  boost::unordered_flat_map<std::uint64_t, compiled_code> placed{};  ///< By function.
  boost::unordered_flat_map<std::uint64_t, scope_chain> chains{};
  boost::unordered_flat_map<std::uint64_t, frame_extent> extents{};

  [[nodiscard]] bool contains(std::uint64_t pc) const {
    return pc - code_start < code_end - code_start;
  }
  /// Empty outside a compiled method.
  [[nodiscard]] bytes code_at(std::uint64_t pc) const {
    return pc - code_start < code.size() ? bytes{code}.substr(pc - code_start) : bytes{};
  }
};

/// Finds the blob that holds an address, through the segment maps of the code heaps.
class code_cache {
 public:
  code_cache(process_memory& memory, const vm_structs& vm, methods& known)
      : memory_{memory},
        vm_{vm},
        methods_{known},
        has_offsets_{vm.version() >= 25},
        block_header_{vm["HeapBlock"]},
        name_{vm["CodeBlob::_name"]},
        size_{vm["CodeBlob::_size"]},
        compile_id_{vm["nmethod::_compile_id"]} {
    constexpr std::uint32_t most_heaps = 8;
    const std::uint64_t list = memory.word(vm["CodeCache::_heaps"]);
    const auto count = memory.get<std::uint32_t>(list + vm["GrowableArrayBase::_len"]);
    for (std::uint64_t i = 0; i < std::min(count, most_heaps); ++i) {
      const std::uint64_t each =
          memory.word(memory.word(list + vm["GrowableArray<int>::_data"]) + 8 * i);
      const std::uint64_t space = each + vm["CodeHeap::_memory"];
      heaps_.push_back({memory.word(space + vm["VirtualSpace::_low"]),
                        memory.word(space + vm["VirtualSpace::_high_boundary"]),
                        memory.word(each + vm["CodeHeap::_segmap"] + vm["VirtualSpace::_low"]),
                        memory.get<std::uint32_t>(each + vm["CodeHeap::_log2_segment_size"]) % 32});
    }
  }

  [[nodiscard]] bool covers(std::uint64_t pc) const { return heap_of(pc) != nullptr; }

  /// Call when memory is read anew. A blob is checked once in between, since addresses are reused.
  void begin_pass() { ++pass_; }

  /// Null if no blob's code is there. If the process has gone, what was there last. Also null in
  /// the pass that finds a method in place of one that has just run, since its samples may be of
  /// either.
  std::shared_ptr<blob> find(std::uint64_t pc, std::uint64_t time) {
    auto* last = last_up_to(known_, pc);
    entry* known = last != nullptr && last->second.content->contains(pc) ? &last->second : nullptr;
    try {
      if (known != nullptr && known->pass != pass_) {
        known->pass = pass_;
        known->is_gone = known->is_gone || identity_of(last->first) != known->identity;
      }
      if (known == nullptr || known->is_gone) known = &read_entry(pc, time);
    } catch (const malformed&) {
      if (known == nullptr || known->is_gone) return nullptr;
    }
    return known->doubtful_in != pass_ ? known->content : nullptr;
  }

 private:
  using identity = std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>;

  struct heap {
    std::uint64_t start, end, segment_map;
    unsigned log2_segment;
  };

  struct entry {
    std::shared_ptr<blob> content;
    code_cache::identity identity;
    std::uint64_t pass = 0;
    std::uint64_t doubtful_in = 0;
    bool is_gone = false;
  };

  /// Stores the blob that holds `pc`, in place of those that it overlaps.
  entry& read_entry(std::uint64_t pc, std::uint64_t time) {
    constexpr std::uint64_t recent_passes = 5;
    const std::uint64_t start = start_of_blob(pc);
    const identity now = identity_of(start);
    entry made{std::make_shared<blob>(read(start, time)), now, pass_};
    // A compiler was writing it, or is writing another one.
    if (identity_of(start) != now || !made.content->contains(pc))
      throw malformed{"no code is there"};
    const auto key_of = [](const entry& of) {
      return of.content->compiled ? of.content->compiled->function.key : 0;
    };
    auto next = known_.lower_bound(start);
    if (next != known_.begin() && std::prev(next)->second.content->code_end > start) --next;
    for (; next != known_.end() && next->first < made.content->code_end; next = known_.erase(next))
      if (const entry& former = next->second;
          key_of(former) != key_of(made) && pass_ - former.pass <= recent_passes)
        made.doubtful_in = pass_;
    return known_[start] = std::move(made);
  }

  [[nodiscard]] const heap* heap_of(std::uint64_t pc) const {
    const auto found = std::ranges::find_if(
        heaps_, [&](const heap& each) { return each.start <= pc && pc < each.end; });
    return found != heaps_.end() ? &*found : nullptr;
  }

  /// The map has a byte for each segment: how far to go back, or 0xff if it is free.
  std::uint64_t start_of_blob(std::uint64_t pc) {
    constexpr int most_hops = 65536;
    const heap* holder = heap_of(pc);
    if (holder == nullptr) throw malformed{"not in the code cache"};
    std::uint64_t segment = (pc - holder->start) >> holder->log2_segment;
    for (int hops = 0; hops < most_hops; ++hops) {
      const auto back = memory_.get<std::uint8_t>(holder->segment_map + segment);
      if (back == 0) return holder->start + (segment << holder->log2_segment) + block_header_;
      if (back == 0xff || back > segment) break;
      segment -= back;
    }
    throw malformed{"a free part of the code cache"};
  }

  identity identity_of(std::uint64_t start) {
    const std::uint64_t name = memory_.word(start + name_);
    return {name, memory_.get<std::uint32_t>(start + size_),
            is_method_name(name) ? memory_.get<std::uint32_t>(start + compile_id_) : 0};
  }

  bool is_method_name(std::uint64_t name) {
    return memoized(method_names_, name,
                    [&] { return memory_.c_string(name).ends_with("nmethod"); });
  }

  blob read(std::uint64_t start, std::uint64_t time) {
    const auto number = [&](const char* field) {
      return memory_.get<std::uint32_t>(start + vm_[field]);
    };
    const auto pointer = [&](const char* field) { return memory_.word(start + vm_[field]); };
    const std::uint64_t complete = start + vm_["CodeBlob::_frame_complete_offset"];
    blob made{.name = memory_.c_string(pointer("CodeBlob::_name")),
              .code_start = has_offsets_ ? start + number("CodeBlob::_code_offset")
                                         : pointer("CodeBlob::_code_begin"),
              .code_end = has_offsets_ ? start + number("CodeBlob::_data_offset")
                                       : pointer("CodeBlob::_code_end"),
              .frame_size = 8 * static_cast<std::uint64_t>(std::max(
                                    static_cast<std::int32_t>(number("CodeBlob::_frame_size")), 0)),
              .frame_complete = has_offsets_ ? memory_.get<std::int16_t>(complete)
                                             : memory_.get<std::int32_t>(complete)};
    if (made.code_start <= start || made.code_end < made.code_start || !covers(made.code_end - 1))
      throw malformed{"a blob's code is outside it"};
    if (!is_method_name(pointer("CodeBlob::_name"))) return made;
    made.compiled =
        methods_.find(pointer(has_offsets_ ? "nmethod::_method" : "CompiledMethod::_method"), time);
    if (!made.compiled) throw malformed{"compiled code has no method"};
    made.original_pc_offset = number("nmethod::_orig_pc_offset");
    made.code = between(made.code_start, made.code_end);
    std::string points;
    if (has_offsets_) {
      const std::uint64_t fixed = pointer("nmethod::_immutable_data");
      const std::uint64_t scopes = fixed + number("nmethod::_scopes_data_offset");
      const std::uint64_t changing = pointer("CodeBlob::_mutable_data");
      made.entry = made.code_start +
                   memory_.get<std::uint16_t>(start + vm_["nmethod::_verified_entry_offset"]);
      made.deoptimization_handlers = {start + number("nmethod::_deopt_handler_offset"),
                                      start + number("nmethod::_deopt_mh_handler_offset")};
      points = between(fixed + number("nmethod::_scopes_pcs_offset"), scopes);
      made.scopes = between(scopes, fixed + number("nmethod::_immutable_data_size"));
      made.metadata = between(changing + number("CodeBlob::_relocation_size"),
                              changing + number("CodeBlob::_mutable_data_size"));
    } else {
      const std::uint64_t scopes = pointer("CompiledMethod::_scopes_data_begin");
      const std::uint64_t first_point = start + number("nmethod::_scopes_pcs_offset");
      made.entry = pointer("nmethod::_verified_entry_point");
      made.deoptimization_handlers = {pointer("CompiledMethod::_deopt_handler_begin"),
                                      pointer("CompiledMethod::_deopt_mh_handler_begin")};
      points = between(first_point, start + number("nmethod::_dependencies_offset"));
      made.scopes = between(scopes, first_point);
      made.metadata = between(start + number("nmethod::_metadata_offset"), scopes);
    }
    made.is_for_loop = static_cast<std::int32_t>(number("nmethod::_entry_bci")) >= 0;
    if (made.is_for_loop) made.entry = pointer("nmethod::_osr_entry_point");
    add_points(made, points);
    return made;
  }

  std::string between(std::uint64_t start, std::uint64_t end) {
    return memory_.read(start, end - start);
  }

  /// The first and the last mark the ends of the list.
  void add_points(blob& to, bytes list) const {
    const std::uint64_t size = std::max<std::uint64_t>(vm_["PcDesc"], 8);
    const std::uint64_t offset = vm_["PcDesc::_pc_offset"];
    const std::uint64_t scope = vm_["PcDesc::_scope_decode_offset"];
    for (byte_cursor in{list}; in.remaining() >= size;) {
      byte_cursor each{in.take(size)};
      const blob::debug_point point{each.seek(offset).u32(), each.seek(scope).u32()};
      if (point.scope != 0 && (to.points.empty() || to.points.back().offset < point.offset))
        to.points.push_back(point);
    }
  }

  process_memory& memory_;
  const vm_structs& vm_;
  methods& methods_;
  bool has_offsets_;  // In place of pointers, and its debug information is outside the blob.
  std::uint64_t block_header_, name_, size_, compile_id_;
  std::vector<heap> heaps_;
  std::map<std::uint64_t, entry> known_;  // By the blob's address.
  boost::unordered_flat_map<std::uint64_t, bool> method_names_;
  std::uint64_t pass_ = 1;
};

}  // namespace opcore::detail::hotspot
