// One instruction, parsed from the text that LLVM's disassembler prints for it.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "values.h"

namespace gfxsim {

// Thrown while translating. The instruction then becomes a Fault::unsupported, if a wave ever reaches it.
struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Operand {
    enum class Kind : u8 {
        off,
        null,
        scalar,   // `index` is a ScalarRegister.
        vector,   // `index` counts from v0, and on through the accumulators.
        integer,  // An inline constant or an immediate field, in `value`.
        literal,  // Bits printed in hexadecimal, in `value`.
        real,     // An inline constant; `value` has the bits of an f64.
        symbol,   // Any other text, such as hwreg(...).
    };
    enum class Half : u8 { whole, low, high };  // v0, v0.l, v0.h

    Kind kind = Kind::off;
    Half half = Half::whole;
    bool negate = false, absolute = false, sign_extend = false;
    u16 index = 0, count = 1;
    u64 value = 0;
    std::string_view text;

    bool is_constant() const { return kind == Kind::integer || kind == Kind::literal || kind == Kind::real; }
    // For whoever applies the modifiers itself.
    Operand unmodified() const {
        return {.kind = kind, .index = index, .count = count, .value = value, .text = text};
    }
};

// The `name` and `name:value` words behind the operands. Whoever honours one takes it; an instruction with
// one left over is unsupported, so none can be ignored by accident.
class Modifiers {
  public:
    void add(std::string_view name, std::string_view value) { entries_.push_back({name, value}); }
    void clear() { entries_.clear(); }
    bool empty() const { return entries_.empty(); }
    bool has(std::string_view name) const { return peek(name).has_value(); }
    std::optional<std::string_view> peek(std::string_view name) const;
    bool take_flag(std::string_view name) { return take_text(name).has_value(); }
    std::optional<std::string_view> take_text(std::string_view name) {
        return empty() ? std::nullopt : take_entry(name);
    }
    // A number, or a list such as [0,1,1] with `entry_bits` bits for each entry, the first lowest.
    std::optional<i64> take_number(std::string_view name, unsigned entry_bits = 1);
    std::string_view first_name() const { return entries_.front().name; }

  private:
    std::optional<std::string_view> take_entry(std::string_view name);

    struct Entry {
        std::string_view name, value;
    };
    std::vector<Entry> entries_;
};

struct Instruction {
    // The suffix of the name. Only instructions that have a short encoding carry one.
    enum class Form : u8 { plain, e32, e64, sdwa, dpp };

    std::string name;  // Without that suffix; v_dual_x is v_x, and v_cmpx_x is v_cmp_x.
    Form form = Form::plain;
    bool writes_exec = false;  // It was a v_cmpx.
    std::vector<Operand> operands;
    Modifiers modifiers;

    // Replaces this instruction, keeping its storage. It refers to `text` from then on.
    void parse(std::string_view text);
};

}  // namespace gfxsim
