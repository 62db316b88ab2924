#include "listing.h"

#include <algorithm>

namespace gfxsim::sanitizer {
namespace {

// In instructions.
constexpr unsigned longest_polling_loop = 48, longest_update = 12, longest_lead_in = 16;

template <class Test>
bool any_word(std::string_view words, Test test) {
    for (std::size_t first = 0, end; first < words.size(); first = end + 1) {
        end = std::min(words.find(' ', first), words.size());
        if (test(words.substr(first, end - first))) return true;
    }
    return false;
}

bool is_branch(const Instruction& instruction) {
    return starts_with_any(instruction.name, "s_cbranch s_branch");
}

bool stores(const Instruction& instruction) {
    return !instruction.name.starts_with("s_") && mentions(instruction.name, "_store ds_write");
}

// A compiler may leave a plain load in a loop that has one of these.
bool clobbers(const Instruction& instruction) {
    return stores(instruction) || starts_with_any(instruction.name, "s_barrier s_swappc");
}

// The first operand of an access with a result is that result.
std::vector<Operand> address_of(const Instruction& access) {
    std::vector<Operand> parts{access.operands.at(!stores(access))};
    for (const Operand& operand : std::span(access.operands).subspan(1)) {
        if (operand.kind == Operand::Kind::scalar) parts.push_back(operand);
    }
    return parts;
}

bool have_one_offset(const Instruction& a, const Instruction& b) {
    return a.modifiers.peek("offset") == b.modifiers.peek("offset");
}

}  // namespace

bool mentions(std::string_view text, std::string_view words) {
    return any_word(words, [&](std::string_view word) { return text.find(word) != text.npos; });
}

bool starts_with_any(std::string_view text, std::string_view words) {
    return any_word(words, [&](std::string_view word) { return text.starts_with(word); });
}

Listing::Listing(Program& program, Mode mode, const Site& access)
    : access_(std::min(access.position, longest_polling_loop)) {
    const Site* site = &access - access_;  // A function's sites lie side by side.
    while (lines_.size() <= access_ + longest_lead_in + longest_polling_loop) {
        lines_.push_back({site, {}});
        lines_.back().instruction.parse(std::string_view(site->text).substr(0, site->text.find("::")));
        if (lines_.size() <= access_) {
            ++site;
            continue;
        }
        const Entry* next = program.find(site->pc + site->bytes, mode);
        if (!next || next->site->position == 0) break;
        site = next->site;
    }
}

// Compilers often put a loop's first round before it.
bool Listing::polls() const {
    const Instruction& access = lines_[access_].instruction;
    for (std::size_t at = access_; at < std::min(access_ + longest_lead_in, lines_.size()); ++at) {
        const Instruction& other = lines_[at].instruction;
        if (clobbers(other)) break;
        if (other.name == access.name && have_one_offset(other, access) && loops_in_place(at)) return true;
    }
    return false;
}

bool Listing::loops_in_place(std::size_t access) const {
    const Instruction& polling = lines_[access].instruction;
    if (polling.operands.size() < 2) return false;
    const bool is_load = mentions(polling.name, "_load ds_read");
    for (std::size_t last = access; last < lines_.size(); ++last) {
        const auto& [site, instruction] = lines_[last];
        const Address target = site->pc + 4 + 4 * i64(i16(site->immediate()));
        if (!is_branch(instruction) || target > lines_[access].site->pc) continue;
        if (target < lines_[0].site->pc) return false;
        std::size_t first = access;
        while (lines_[first].site->pc > target) --first;
        for (std::size_t at = first; is_load && at <= last; ++at) {
            if (clobbers(lines_[at].instruction)) return false;
        }
        return std::ranges::none_of(address_of(polling),
                                    [&](const Operand& part) { return changes(part, first, last); });
    }
    return false;
}

bool Listing::changes(const Operand& operand, std::size_t first, std::size_t last) const {
    for (std::size_t at = first; at <= last; ++at) {
        const auto& [site, instruction] = lines_[at];
        if (site->text.find("::") != site->text.npos && operand.kind == Operand::Kind::vector &&
            site->text.find(std::string(operand.text) + ",", site->text.find("::")) != site->text.npos)
            return true;
        if (instruction.operands.empty() || stores(instruction) || instruction.name.starts_with("s_cmp"))
            continue;
        const Operand& result = instruction.operands[0];
        if (result.kind != operand.kind || result.index >= operand.index + operand.count ||
            operand.index >= result.index + result.count)
            continue;
        const bool is_copy = instruction.name.starts_with("v_mov_b") && instruction.operands.size() == 2 &&
                             instruction.operands[1].kind != Operand::Kind::vector;
        if (!is_copy) return true;
        const Operand& source = instruction.operands[1];
        if (!source.is_constant() && changes(source, first, last)) return true;
    }
    return false;
}

bool Listing::stores_back() const {
    const Instruction& load = lines_[access_].instruction;
    const std::vector<Operand> address = address_of(load);
    for (std::size_t at = access_ + 1; at < std::min(access_ + longest_update, lines_.size()); ++at) {
        const Instruction& next = lines_[at].instruction;
        if (is_branch(next) || next.writes_exec || mentions(next.name, "saveexec")) break;
        if (stores(next) && have_one_offset(next, load) &&
            std::ranges::equal(address_of(next), address, {}, &Operand::text, &Operand::text))
            return std::ranges::none_of(address,
                                        [&](const Operand& part) { return changes(part, access_, at); });
    }
    return false;
}

}  // namespace gfxsim::sanitizer
