#include <opcore/base/byte_cursor.hpp>
#include <opcore_disasm/instruction_effects.hpp>

// The few classes of instruction that matter have fixed fields, so this needs no disassembler, and
// knows of every extension at least which register it writes.
namespace opcore::detail {
namespace {

using control = instruction_effect::control;
using kind = instruction_effect::move::kind;

constexpr unsigned link_register = 30;
constexpr unsigned stack_pointer = 31;  // In other fields it means the zero register.
constexpr unsigned program_counter = 32;

class decoder {
 public:
  explicit decoder(std::uint32_t word) : word_{word} {}

  instruction_effect decode() {
    const unsigned group = field(25, 4);
    if (field(16, 16) == 0 || is(0xffe0001f, 0xd4200000) || is(0xffe0001f, 0xd4400000)) {
      effect_.flow = control::trap;  // udf, brk, hlt
    } else if ((group & 0b1110U) == 0b1010) {
      branch_or_system();
    } else if ((group & 0b0101U) == 0b0100) {
      load_or_store();
    } else if ((group & 0b1110U) == 0b1000) {
      with_constant();
    } else if ((group & 0b0111U) == 0b0101) {
      with_registers();
    } else if (is(0xffa0f800, 0x04205000)) {
      effect_.clobber(target());  // addvl, addpl
    } else if (writes_general_register()) {
      clobber(target());
    }
    return effect_;
  }

 private:
  [[nodiscard]] bool is(std::uint32_t mask, std::uint32_t value) const {
    return (word_ & mask) == value;
  }
  [[nodiscard]] unsigned field(unsigned low, unsigned width) const {
    return word_ >> low & ((1U << width) - 1);
  }
  [[nodiscard]] std::int32_t signed_field(unsigned low, unsigned width) const {
    return static_cast<std::int32_t>(word_ << (32 - low - width)) >> (32 - width);
  }
  [[nodiscard]] unsigned target() const { return field(0, 5); }
  [[nodiscard]] unsigned base() const { return field(5, 5); }

  void clobber(unsigned number) {
    if (number != stack_pointer) effect_.clobber(number);
  }

  void go(control flow, unsigned low, unsigned width) {
    effect_.flow = flow;
    effect_.distance = 4 * signed_field(low, width);
  }

  void branch_or_system() {
    if (is(0x7c000000, 0x14000000))
      return go(field(31, 1) != 0 ? control::call : control::jump, 0, 26);
    if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) return go(control::branch, 5, 19);
    if (is(0x7e000000, 0x36000000)) return go(control::branch, 5, 14);
    if (is(0xfff00000, 0xd5300000)) return clobber(target());  // mrs
    if (is(0xffe0001f, 0xd4000001)) return clobber(0);         // svc
    if (!is(0xfe000000, 0xd6000000)) return;
    constexpr std::array flows{control::jump, control::call, control::returns, control::trap};
    effect_.flow = flows.at(field(21, 2));
    // retaa and retab name no register.
    if (effect_.flow == control::returns)
      effect_.add_move(kind::add, program_counter, field(11, 1) != 0 ? link_register : base(), 0);
    // Stubs and veneers have these two to themselves, and compilers use them for tail calls.
    if (effect_.flow == control::jump && (base() == 16 || base() == 17))
      effect_.flow = control::tail_call;
  }

  void with_constant() {
    if (is(0xbf800000, 0x91000000)) {  // add, sub
      const std::int64_t amount = std::int64_t{field(10, 12)} << (12 * field(22, 1));
      return effect_.add_move(kind::add, target(), base(), field(30, 1) != 0 ? -amount : amount);
    }
    const bool may_write_sp =
        is(0x3f000000, 0x11000000) || (is(0x1f800000, 0x12000000) && field(29, 2) != 3);
    may_write_sp ? effect_.clobber(target()) : clobber(target());
  }

  void with_registers() {
    if (is(0xffe0ffe0, 0xaa0003e0) && field(16, 5) != stack_pointer && target() != stack_pointer)
      return effect_.add_move(kind::add, target(), field(16, 5), 0);  // mov
    if (is(0x1fe00000, 0x1a400000)) return;                           // ccmp, ccmn
    is(0x3f200000, 0x0b200000) ? effect_.clobber(target()) : clobber(target());
  }

  /// Conversions and moves out of vectors, and SVE's counts of elements.
  [[nodiscard]] bool writes_general_register() const {
    const bool is_conversion = is(0x5f20fc00, 0x1e200000) || is(0x5f200000, 0x1e000000);
    const unsigned operation = field(16, 3);
    return (is_conversion && operation != 2 && operation != 3 && operation != 7) ||
           is(0xbfe0ec00, 0x0e002c00) || is(0xff20e000, 0x0420e000) || is(0xffa0f800, 0x04a05000);
  }

  /// A transfer of one register. `is_whole` is for a general register of 64 bits.
  void transfer(unsigned number, std::int64_t offset, bool loads, bool is_whole) {
    if (field(26, 1) != 0) return;  // A vector register.
    if (is_whole && number != stack_pointer) {
      effect_.add_move(loads ? kind::load : kind::store, number, base(), offset);
    } else if (loads) {
      clobber(number);
    }
  }

  void pair() {
    const unsigned size = field(30, 2);
    const unsigned mode = field(23, 2);  // 1 is post-index, and 3 pre-index.
    const std::int64_t width = field(26, 1) != 0 ? 4 << size : size == 2 ? 8 : 4;
    const std::int64_t offset = signed_field(15, 7) * width;
    const std::int64_t first = mode == 1 ? 0 : offset;
    // The first register may be the base, which the second transfer must still see.
    std::array<std::pair<unsigned, std::int64_t>, 2> both{
        {{target(), first}, {field(10, 5), first + width}}};
    if (target() == base()) std::swap(both[0], both[1]);
    for (const auto& [number, at] : both) transfer(number, at, field(22, 1) != 0, size == 2);
    if (mode % 2 == 1) effect_.add_move(kind::add, base(), base(), offset);
  }

  void load_or_store() {
    const bool loads = field(22, 2) != 0;
    const bool is_whole = field(30, 2) == 3 && field(23, 1) == 0;
    const bool is_prefetch = field(26, 1) == 0 && field(30, 2) == 3 && field(22, 2) == 2;
    if (is(0x3a000000, 0x28000000)) return pair();
    if (is(0x3b000000, 0x39000000)) {
      if (!is_prefetch) transfer(target(), 8 * std::int64_t{field(10, 12)}, loads, is_whole);
    } else if (is(0x3b200000, 0x38000000)) {
      const unsigned mode = field(10, 2);
      if (!is_prefetch) transfer(target(), mode == 1 ? 0 : signed_field(12, 9), loads, is_whole);
      if (mode % 2 == 1) effect_.add_move(kind::add, base(), base(), signed_field(12, 9));
    } else if (is(0xbe800000, 0x0c800000)) {
      advance_by_structure();
    } else if (is(0x3f000000, 0x08000000)) {
      exclusive();
    } else if (is(0x3b200c00, 0x38200800)) {  // With an index register.
      if (!is_prefetch) transfer(target(), 0, loads, false);
    } else if (field(26, 1) == 0 && !is(0xff000000, 0xd8000000)) {
      clobber(target());  // Literals and atomic updates.
    }
  }

  void exclusive() {
    const bool is_compare = field(21, 1) != 0 && (field(23, 1) != 0 || field(31, 1) == 0);
    if (is_compare || field(22, 1) == 0) return clobber(field(16, 5));
    clobber(target());
    clobber(field(10, 5));
  }

  /// ld1 to ld4 and st1 to st4 with a post-index, by which assembly pops vector registers.
  void advance_by_structure() {
    constexpr std::array<int, 16> registers{4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    const int count = field(24, 1) == 0 && field(16, 5) == 31 ? registers.at(field(12, 4)) : 0;
    if (count == 0) return effect_.clobber(base());
    effect_.add_move(kind::add, base(), base(), std::int64_t{count} * (field(30, 1) != 0 ? 16 : 8));
  }

  std::uint32_t word_;
  instruction_effect effect_{.size = 4};
};

}  // namespace

std::optional<instruction_effect> aarch64_effect(std::string_view code) {
  if (code.size() < 4) return std::nullopt;
  return decoder{load<std::uint32_t>(code.data())}.decode();
}

}  // namespace opcore::detail
