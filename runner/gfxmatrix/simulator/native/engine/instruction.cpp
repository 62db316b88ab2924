#include "instruction.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "wave.h"

namespace gfxsim {
namespace {

using std::string_view;
using Kind = Operand::Kind;

bool remove_prefix(string_view& text, string_view prefix) {
    return text.starts_with(prefix) && (text.remove_prefix(prefix.size()), true);
}

bool remove_suffix(string_view& text, string_view suffix) {
    return text.ends_with(suffix) && (text.remove_suffix(suffix.size()), true);
}

bool unwrap(string_view& text, string_view opening, string_view closing) {
    if (text.size() <= opening.size() + closing.size()) return false;
    return text.ends_with(closing) && remove_prefix(text, opening) && remove_suffix(text, closing);
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<i64> parse_integer(string_view text) {
    const bool negative = remove_prefix(text, "-");
    const int base = remove_prefix(text, "0x") ? 16 : 10;
    u64 value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return i64(negative ? -value : value);
}

bool parse_constant(string_view text, Operand& operand) {
    if (const auto integer = parse_integer(text)) {
        operand.kind = text.starts_with("0x") ? Kind::literal : Kind::integer;
        operand.value = u64(*integer);
        return true;
    }
    // 1/(2 pi) is printed too short to tell its last bits, and one of them is not the nearest.
    constexpr std::pair<string_view, f64> reals[] = {
        {"0.5", 0.5}, {"1.0", 1.0}, {"2.0", 2.0}, {"4.0", 4.0}, {"0.1591", 0x1.45f306dc9c882p-3}};
    const bool negative = remove_prefix(text, "-");
    for (const auto& [start, value] : reals) {
        if (!text.starts_with(start)) continue;
        operand.kind = Kind::real;
        operand.value = std::bit_cast<u64>(negative ? -value : value);
        return true;
    }
    return false;
}

// v3, s[4:7], ttmp9
bool parse_numbered_register(string_view text, Operand& operand) {
    struct File {
        string_view prefix;
        Kind kind;
        unsigned first, size;
    };
    constexpr File files[] = {{"v", Kind::vector, 0, first_accumulator},
                              {"s", Kind::scalar, 0, sgpr::vcc},
                              {"a", Kind::vector, first_accumulator, vector_registers - first_accumulator},
                              {"ttmp", Kind::scalar, sgpr::ttmp, sgpr::m0 - sgpr::ttmp}};
    for (const File& file : files) {
        if (!remove_prefix(text, file.prefix)) continue;
        const std::size_t colon = unwrap(text, "[", "]") ? text.find(':') : text.npos;
        const auto first = parse_integer(text.substr(0, colon));
        const auto last = colon == text.npos ? first : parse_integer(text.substr(colon + 1));
        if (!first || !last || *first < 0 || *last < *first || *last >= file.size) return false;
        operand.kind = file.kind;
        operand.index = u16(file.first + *first);
        operand.count = u16(*last - *first + 1);
        return true;
    }
    return false;
}

bool parse_named_register(string_view text, Operand& operand) {
    struct Named {
        string_view name;
        Kind kind;
        u16 index = 0, count = 1;
        u64 value = 0;
    };
    constexpr u64 shared = u64(shared_aperture) << 32, private_ = u64(private_aperture) << 32;
    constexpr Named registers[] = {
        {"vcc", Kind::scalar, sgpr::vcc, 2},
        {"exec", Kind::scalar, sgpr::exec, 2},
        {"off", Kind::off},
        {"null", Kind::null},
        {"m0", Kind::scalar, sgpr::m0},
        {"flat_scratch", Kind::scalar, sgpr::flat_scratch, 2},
        {"xnack_mask", Kind::scalar, sgpr::xnack_mask, 2},
        {"src_scc", Kind::scalar, sgpr::scc},
        {"src_shared_base", Kind::integer, 0, 1, shared},
        {"src_shared_limit", Kind::integer, 0, 1, shared | 0xffffffff},
        {"src_private_base", Kind::integer, 0, 1, private_},
        {"src_private_limit", Kind::integer, 0, 1, private_ | 0xffffffff},
    };
    const bool high = remove_suffix(text, "_hi");
    const bool one_of_pair = high || remove_suffix(text, "_lo");
    for (const Named& named : registers) {
        if (named.name != text) continue;
        operand.kind = named.kind;
        operand.index = named.index + high;
        operand.count = one_of_pair ? 1 : named.count;
        operand.value = named.value;
        return true;
    }
    return false;
}

Operand parse_operand(string_view text) {
    Operand operand;
    operand.text = text;
    operand.sign_extend = unwrap(text, "sext(", ")");
    operand.negate =
        unwrap(text, "neg(", ")") || (text.size() > 1 && !is_digit(text[1]) && remove_prefix(text, "-"));
    operand.absolute = unwrap(text, "|", "|") || unwrap(text, "abs(", ")");
    unwrap(text, "lit(", ")");
    if (remove_suffix(text, ".l")) operand.half = Operand::Half::low;
    if (remove_suffix(text, ".h")) operand.half = Operand::Half::high;
    if (!parse_numbered_register(text, operand) && !parse_named_register(text, operand) &&
        !parse_constant(text, operand)) {
        operand.kind = Kind::symbol;
    }
    return operand;
}

// The text up to a space or a comma outside brackets.
string_view take_word(string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    std::size_t length = 0;
    for (int depth = 0; length < text.size(); ++length) {
        const char c = text[length];
        depth += (c == '[' || c == '(') - (c == ']' || c == ')');
        if (depth == 0 && (c == ' ' || c == ',')) break;
    }
    const string_view word = text.substr(0, length);
    text.remove_prefix(length);
    return word;
}

Instruction::Form remove_form(string_view& name) {
    using Form = Instruction::Form;
    if (remove_suffix(name, "_e32")) return Form::e32;
    if (remove_suffix(name, "_e64")) return Form::e64;
    if (remove_suffix(name, "_sdwa")) return Form::sdwa;
    if (remove_suffix(name, "_e64_dpp") || remove_suffix(name, "_dpp")) return Form::dpp;
    return Form::plain;
}

}  // namespace

void Instruction::parse(string_view text) {
    string_view mnemonic = take_word(text);
    form = remove_form(mnemonic);
    writes_exec = remove_prefix(mnemonic, "v_cmpx_");
    name = writes_exec ? "v_cmp_" : remove_prefix(mnemonic, "v_dual_") ? "v_" : "";
    name += mnemonic;

    operands.clear();
    modifiers.clear();
    for (bool is_operand = true; !text.empty(); is_operand = remove_prefix(text, ",")) {
        const string_view word = take_word(text);
        if (word.empty()) continue;
        if (is_operand) {
            operands.push_back(parse_operand(word));
        } else {
            const std::size_t colon = word.find(':');
            modifiers.add(word.substr(0, colon), colon == word.npos ? "" : word.substr(colon + 1));
        }
    }
}

std::optional<string_view> Modifiers::peek(string_view name) const {
    const auto entry = std::ranges::find(entries_, name, &Entry::name);
    return entry == entries_.end() ? std::nullopt : std::optional(entry->value);
}

std::optional<string_view> Modifiers::take_entry(string_view name) {
    const auto value = peek(name);
    if (value) entries_.erase(std::ranges::find(entries_, name, &Entry::name));
    return value;
}

std::optional<i64> Modifiers::take_number(string_view name, unsigned entry_bits) {
    auto text = take_text(name);
    if (!text) return std::nullopt;
    if (text->empty()) return 1;
    const bool is_list = unwrap(*text, "[", "]");
    i64 value = 0;
    for (unsigned shift = 0; !text->empty(); shift += entry_bits, remove_prefix(*text, ",")) {
        const auto entry = parse_integer(take_word(*text));
        if (!entry || shift >= 32) throw Unsupported("this value of " + std::string(name));
        if (!is_list) return entry;
        value |= *entry << shift;
    }
    return value;
}

}  // namespace gfxsim
