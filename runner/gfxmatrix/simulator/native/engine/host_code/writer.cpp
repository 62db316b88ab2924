#include "writer.h"

#include <algorithm>

namespace gfxsim {
namespace {

using x86::Gpr;

// What a one-byte offset reaches around a base register. The last base is for constants.
constexpr i32 base_span = 256 * 64;
constexpr i32 strip_bytes = 4 * CodeWriter::strip_lanes;

Gpr base_register(unsigned base) { return Gpr(u8(Gpr::r8) + base); }

i32 middle_of_rows(unsigned base) {
    return i32(offsetof(Wave, rows)) + i32(base) * base_span + base_span / 2;
}

void call_handler(x86::Assembler& code, const Step& step, Handler handler) {
    code.set(Gpr::rsi, reinterpret_cast<u64>(&step));
    code.set(Gpr::rax, reinterpret_cast<u64>(handler));
    code.jump(Gpr::rax);
}

}  // namespace

Handler CodeWriter::begin(const Step& step) {
    std::byte* entry = code.here();
    if (!step_) {
        std::ranges::fill(has_base_, false);
        loaded_mask_.reset();
    } else if (loaded_mask_ || std::ranges::count(has_base_, true)) {
        entry = aside.here();
        for (unsigned base = 0; base < bases; ++base) {
            if (has_base_[base]) load_base(aside, base);
        }
        if (loaded_mask_) load_masks(aside);
        aside.jump(code.here());
    }
    step_ = &step;
    handler_ = step.run;
    return reinterpret_cast<Handler>(entry);
}

void CodeWriter::leave_for(const Step& step) {
    if (!std::exchange(step_, nullptr)) return;
    write_spreads();
    call_handler(code, step, step.run);
}

void CodeWriter::hand_back_if(x86::Condition condition) {
    code.jump_if(condition, aside.here());
    for (const Spread& spread : spreads_) write_spread(aside, spread);
    call_handler(aside, *step_, handler_);
}

void CodeWriter::load(x86::Width width, Gpr to, ScalarSource from) {
    if (from.index != sgpr::zero) return code.load(width, to, scalar(from.index));
    code.set(to, width == x86::Width::pair ? from.constant : u32(from.constant));
}

void CodeWriter::store(x86::Width width, ScalarRegister to, Gpr from) {
    code.store(width, scalar(to), from);
    if (loaded_mask_ && std::abs(to - *loaded_mask_) <= 1) loaded_mask_.reset();
}

x86::Memory CodeWriter::lanes(Rows rows, unsigned strip) {
    for (const Spread& spread : spreads_) {
        for (unsigned row = 0; row < spread.rows; ++row) {
            if (rows != spread.to.after(row, program.wave_size())) continue;
            return {Gpr::rdi, scalar(ScalarRegister(spread.from + row)).offset, true};
        }
    }
    const i32 offset = rows.offset + i32(strip) * strip_bytes;
    const unsigned base = rows.is_constant() ? bases - 1 : (offset - i32(offsetof(Wave, rows))) / base_span;
    if (!rows.is_constant() && base >= bases - 1) return {Gpr::rdi, offset};
    if (!std::exchange(has_base_[base], true)) load_base(code, base);
    return {base_register(base), offset - (rows.is_constant() ? -base_span / 2 : middle_of_rows(base))};
}

x86::Mask CodeWriter::active_lanes(ScalarRegister mask, unsigned strip) {
    if (mask == sgpr::ones) return x86::Mask::all;
    if (std::exchange(loaded_mask_, mask) != mask) load_masks(code);
    return x86::Mask(1 + strip);
}

void CodeWriter::write_spreads(std::span<const Rows> but_for) {
    std::erase_if(spreads_, [&](const Spread& spread) {
        if (std::ranges::count(but_for, spread.to)) return false;
        write_spread(code, spread);
        return true;
    });
}

void CodeWriter::load_base(x86::Assembler& to, unsigned base) const {
    if (base < bases - 1) return to.address(base_register(base), {Gpr::rdi, middle_of_rows(base)});
    to.set(base_register(base), reinterpret_cast<u64>(program.constants_end()) - base_span / 2);
}

void CodeWriter::load_masks(x86::Assembler& to) const {
    for (unsigned strip = 0; strip < strips(); ++strip)
        to.load(x86::Mask(1 + strip), {Gpr::rdi, scalar(*loaded_mask_).offset + 2 * i32(strip)});
}

void CodeWriter::write_spread(x86::Assembler& to, const Spread& spread) const {
    constexpr x86::Zmm value{0};
    for (unsigned row = 0; row < spread.rows; ++row) {
        to.load(value, x86::Memory{Gpr::rdi, scalar(ScalarRegister(spread.from + row)).offset, true});
        const i32 start = spread.to.after(row, program.wave_size()).offset;
        for (unsigned strip = 0; strip < strips(); ++strip)
            to.store({Gpr::rdi, start + i32(strip) * strip_bytes}, value);
    }
}

}  // namespace gfxsim
