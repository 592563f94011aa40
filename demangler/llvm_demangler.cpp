// LLVM's parser for C++ names, with the limits on depth and size that it does not have itself.
#include <llvm/Demangle/DemangleConfig.h>

// In a namespace of our own it cannot clash with another LLVM in the same program.
#undef DEMANGLE_NAMESPACE_BEGIN
#undef DEMANGLE_NAMESPACE_END
#define DEMANGLE_NAMESPACE_BEGIN namespace opcore::detail::itanium {
#define DEMANGLE_NAMESPACE_END }
#include <llvm/Demangle/ItaniumDemangle.h>

#include <memory_resource>
#include <opcore/symbols/demangle.hpp>
#include <unordered_map>

namespace opcore::detail {

/// The parser leaves this to its user. Skips the `_1` or `__12_` that tells local namesakes apart.
const char* itanium::parse_discriminator(const char* first, const char* last) {
  const std::string_view rest{first, last};
  const auto digits_end = [&](std::size_t from) {
    return std::min(rest.find_first_not_of("0123456789", from), rest.size());
  };
  if (rest.starts_with("__"))
    return rest.substr(digits_end(2)).starts_with('_') ? first + digits_end(2) + 1 : first;
  if (rest.starts_with('_')) return digits_end(1) > 1 ? first + 2 : first;
  return digits_end(0) == rest.size() ? last : first;
}

namespace {

using itanium::Node;

struct too_large {};

constexpr std::size_t deepest = 1024;
/// Of the estimates below, which are generous.
constexpr std::uint64_t largest_text = 64 * limit::tidied_name_length;
/// Allowed for a template argument that is used before it is parsed.
constexpr std::uint64_t forward_text = limit::tidied_name_length;

/// Makes the nodes of a name, and estimates what printing each would take. Nodes are shared, so a
/// short name can stand for gigabytes of text.
class measuring_allocator {
 public:
  void reset() {}

  void* allocateNodeArray(std::size_t count) {
    return memory_.allocate(count * sizeof(void*), alignof(void*));
  }

  template <class T, class... Parts>
  T* makeNode(Parts&&... parts) {
    extent size;
    (add(size, parts), ...);
    // A pack prints one element at a time, and its expansion repeats for each.
    if constexpr (std::is_same_v<T, itanium::ParameterPack>) size = extent_of_pack(parts...);
    if constexpr (std::is_same_v<T, itanium::ParameterPackExpansion> ||
                  std::is_same_v<T, itanium::SizeofParamPackExpr> ||
                  std::is_same_v<T, itanium::FoldExpr>)
      size.text *= std::exchange(size.longest_pack, 1);
    if constexpr (std::is_same_v<T, itanium::ForwardTemplateReference>) size.text = forward_text;
    if (size.text > largest_text || size.depth > deepest) throw too_large{};

    T* made = new (memory_.allocate(sizeof(T), alignof(T))) T(std::forward<Parts>(parts)...);
    extents_[made] = size;
    if constexpr (std::is_same_v<T, itanium::ForwardTemplateReference>) forward_.push_back(made);
    return made;
  }

  /// Whether each forward reference turned out to be within its allowance.
  bool estimates_hold() {
    return std::ranges::all_of(forward_, [&](const auto* each) {
      const extent& target = extents_[each->Ref];
      return each->Ref != nullptr && target.text < forward_text && target.longest_pack == 1;
    });
  }

 private:
  struct extent {
    std::uint64_t text = 8;
    std::size_t depth = 1;
    std::size_t longest_pack = 1;
  };

  template <class Part>
  void add(extent& to, const Part& part) {
    if constexpr (std::is_convertible_v<Part, const Node*>) {
      const extent& inner = extents_[part];
      to = {to.text + inner.text, std::max(to.depth, inner.depth + 1),
            std::max(to.longest_pack, inner.longest_pack)};
    } else if constexpr (std::is_same_v<Part, itanium::NodeArray>) {
      for (const Node* each : part) add(to, each);
    } else if constexpr (std::is_same_v<Part, std::string_view>) {
      to.text += part.size();
    }
  }

  extent extent_of_pack(itanium::NodeArray elements) {
    extent size;
    add(size, elements);
    size.text = extent{}.text;
    for (const Node* each : elements) size.text = std::max(size.text, extents_[each].text + 2);
    size.longest_pack = std::max(size.longest_pack, elements.size());
    return size;
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::unordered_map<const Node*, extent> extents_;
  std::vector<const itanium::ForwardTemplateReference*> forward_;
};

/// Counts the depth in the rules through which the grammar recurses.
class parser : public itanium::AbstractManglingParser<parser, measuring_allocator> {
  using base = AbstractManglingParser;

  template <class Rule, class... Arguments>
  Node* deeper(Rule rule, Arguments... arguments) {
    if (++depth_ > deepest) throw too_large{};
    Node* made = (this->*rule)(arguments...);
    --depth_;
    return made;
  }

  std::size_t depth_ = 0;

 public:
  using base::base;

  Node* parseType() { return deeper(&base::parseType); }
  Node* parseQualifiedType() { return deeper(&base::parseQualifiedType); }
  Node* parseExpr() { return deeper(&base::parseExpr); }
  Node* parseBracedExpr() { return deeper(&base::parseBracedExpr); }
  Node* parseTemplateArg() { return deeper(&base::parseTemplateArg); }
  Node* parseName(NameState* state = nullptr) { return deeper(&base::parseName, state); }
  template <class... Options>
  Node* parseEncoding(Options... options) {
    if (++depth_ > deepest) throw too_large{};
    Node* made = base::parseEncoding(options...);
    --depth_;
    return made;
  }
};

/// Declarations of template parameters and vendors' types nest without passing through `parser`, so
/// they are counted.
std::size_t unguarded_rules_in(std::string_view name) {
  std::size_t count = 0;
  for (std::size_t at = 1; at < name.size(); ++at) {
    const char next = name[at];
    if (name[at - 1] == 'T' ? next == 't' || next == 'p'
                            : name[at - 1] == 'u' && next >= '0' && next <= '9')
      ++count;
  }
  return count;
}

}  // namespace

std::optional<std::string> demangle_with_llvm(std::string_view name) try {
  if (name.size() > limit::tidied_name_length || unguarded_rules_in(name) > deepest)
    return std::nullopt;
  parser reader{name.data(), name.data() + name.size()};
  const Node* root = reader.parse();
  if (root == nullptr || !reader.ASTAllocator.estimates_hold()) return std::nullopt;
  itanium::OutputBuffer out;
  root->print(out);
  const std::unique_ptr<char, void (*)(void*)> text{out.getBuffer(), std::free};
  return std::string{text.get(), out.getCurrentPosition()};
} catch (const too_large&) {
  return std::nullopt;
}

}  // namespace opcore::detail
