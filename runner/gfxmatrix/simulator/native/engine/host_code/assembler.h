// Writes the few x86-64 and AVX-512 instructions that host code is made of.
#pragma once

#include <cstring>
#include <variant>

#include "../values.h"

namespace gfxsim::x86 {

// rsp, rbp, r12 and r13 are left out, so that no address needs a special form.
enum class Gpr : u8 { rax, rcx, rdx, rsi = 6, rdi, r8, r9, r10, r11 };
enum class Zmm : u8 {};        // 0 to 31.
enum class Mask : u8 { all };  // k1 to k7.
enum class Width : u8 { word, pair };

struct Memory {
    Gpr base;
    i32 offset;
    bool broadcasts = false;  // One word for all lanes.

    bool operator==(const Memory&) const = default;
};
using Lanes = std::variant<Zmm, Memory>;

enum class Condition : u8 {
    overflow = 0,
    below = 2,
    not_below,
    equal,
    not_equal,
    not_above,
    above,
    less = 12,
    not_less,
    not_greater,
    greater
};
enum class Arithmetic : u8 { add, or_, add_carry, subtract_borrow, and_, subtract, xor_, compare };
enum class Shift : u8 { left = 4, right, right_signed = 7 };
enum class Relation : u8 { equal, less, at_most, unordered, not_equal, not_less, not_at_most, ordered };

struct Opcode {
    u8 map, prefix, code;

    bool operator==(const Opcode&) const = default;
};
inline constexpr Opcode vpaddd{1, 1, 0xfe}, vpsubd{1, 1, 0xfa}, vpmulld{2, 1, 0x40};
inline constexpr Opcode vpandd{1, 1, 0xdb}, vpandnd{1, 1, 0xdf}, vpord{1, 1, 0xeb}, vpxord{1, 1, 0xef};
inline constexpr Opcode vpsllvd{2, 1, 0x47}, vpsrlvd{2, 1, 0x45}, vpsravd{2, 1, 0x46};
inline constexpr Opcode vpminsd{2, 1, 0x39}, vpminud{2, 1, 0x3b}, vpmaxsd{2, 1, 0x3d}, vpmaxud{2, 1, 0x3f};
inline constexpr Opcode vaddps{1, 0, 0x58}, vsubps{1, 0, 0x5c}, vmulps{1, 0, 0x59}, vfmadd231ps{2, 1, 0xb8};
inline constexpr Opcode vpcmpd{3, 1, 0x1f}, vpcmpud{3, 1, 0x1e}, vcmpps{1, 0, 0xc2}, vpblendmd{2, 1, 0x64};

class Assembler {
  public:
    explicit Assembler(std::byte* start) : at_(start) {}

    std::byte* here() const { return at_; }

    void compute(Opcode opcode, Zmm to, Zmm first, Lanes second, Mask mask = Mask::all) {
        evex(opcode, u8(to), u8(first), second, mask);
    }
    void compare(Opcode opcode, Relation relation, Mask to, Zmm first, Lanes second, Mask within) {
        evex(opcode, u8(to), u8(first), second, within);
        put(relation);
    }
    void load(Zmm to, Lanes from) {
        const Memory* memory = std::get_if<Memory>(&from);
        if (!memory || !memory->broadcasts) return evex({1, 1, 0x6f}, u8(to), 0, from, Mask::all);
        evex({2, 1, 0x58}, u8(to), 0, from, Mask::all, false);
    }
    void store(Memory to, Zmm from) { evex({1, 1, 0x7f}, u8(from), 0, to, Mask::all); }

    // Sixteen bits, from a base below r8.
    void load(Mask to, Memory from) {
        bytes(0xc5, 0xf8, 0x90);
        operands(u8(to), from);
    }
    void move(Gpr to, Mask from) {
        bytes(0xc5, 0xf8, 0x93);
        operands(u8(to), u8(from));
    }
    void unite(Mask to, Mask other) {
        bytes(0xc5, 0x84 | (~u8(other) & 15) << 3, 0x45);
        operands(u8(to), u8(to));
    }

    // None of these four changes the flags.
    void load(Width width, Gpr to, Memory from) { legacy(width, {0x8b}, u8(to), from); }
    void store(Width width, Memory to, Gpr from) { legacy(width, {0x89}, u8(from), to); }
    void address(Gpr to, Memory of) { legacy(Width::pair, {0x8d}, u8(to), of); }
    void set(Gpr to, u64 value) {
        rex(value >> 32 ? Width::pair : Width::word, 0, u8(to));
        bytes(0xb8 + u8(to) % 8);
        value >> 32 ? put(value) : put(u32(value));
    }

    template <class Source>
    void compute(Width width, Arithmetic operation, Gpr to, Source source) {
        legacy(width, {u8(8 * u8(operation) + 3)}, u8(to), source);
    }
    void multiply(Gpr to, Gpr source) { legacy(Width::word, {0x0f, 0xaf}, u8(to), source); }
    void invert(Width width, Gpr value) { legacy(width, {0xf7}, 2, value); }
    void negate(Gpr value) { legacy(Width::word, {0xf7}, 3, value); }
    void extend_half(Gpr value, bool with_sign) {
        legacy(Width::word, {0x0f, u8(with_sign ? 0xbf : 0xb7)}, u8(value), value);
    }
    void shift_by_rcx(Width width, Shift shift, Gpr value) { legacy(width, {0xd3}, u8(shift), value); }
    void shift_left(Gpr value, u8 count) {
        legacy(Width::pair, {0xc1}, u8(Shift::left), value);
        put(count);
    }
    void move_if(Condition condition, Gpr to, Gpr from) {
        legacy(Width::pair, {0x0f, u8(0x40 + u8(condition))}, u8(to), from);
    }
    // `to` is one of the first three.
    void set_if(Condition condition, Gpr to) {
        legacy(Width::word, {0x0f, u8(0x90 + u8(condition))}, 0, to);
        legacy(Width::word, {0x0f, 0xb6}, u8(to), to);
    }

    void jump(const std::byte* target) {
        bytes(0xe9);
        put(i32(target - at_ - 4));
    }
    void jump_if(Condition condition, const std::byte* target) {
        bytes(0x0f, 0x80 + u8(condition));
        put(i32(target - at_ - 4));
    }
    void jump(Gpr target) { legacy(Width::word, {0xff}, 4, target); }

  private:
    template <class T>
    void put(T value) {
        std::memcpy(at_, &value, sizeof value);
        at_ += sizeof value;
    }
    template <class... Values>
    void bytes(Values... values) {
        (put(u8(values)), ...);
    }

    void operands(u8 first, u8 second) { bytes(0xc0 | first % 8 << 3 | second % 8); }
    // A short offset counts in units.
    void operands(u8 first, Memory second, i32 unit = 1) {
        const bool is_short = second.offset % unit == 0 && second.offset / unit == i8(second.offset / unit);
        bytes((is_short ? 0x40 : 0x80) | first % 8 << 3 | u8(second.base) % 8);
        is_short ? put(i8(second.offset / unit)) : put(second.offset);
    }

    void rex(Width width, u8 first, u8 second) {
        if (const int bits = (width == Width::pair) << 3 | first / 8 << 2 | second / 8) bytes(0x40 | bits);
    }
    void legacy(Width width, std::initializer_list<u8> opcode, u8 first, Gpr second) {
        rex(width, first, u8(second));
        for (const u8 each : opcode) put(each);
        operands(first, u8(second));
    }
    void legacy(Width width, std::initializer_list<u8> opcode, u8 first, Memory second) {
        rex(width, first, u8(second.base));
        for (const u8 each : opcode) put(each);
        operands(first, second);
    }

    void evex(Opcode opcode, u8 first, u8 second, Lanes third, Mask mask, bool embeds_broadcast = true) {
        const Memory* memory = std::get_if<Memory>(&third);
        const u8 last = memory ? u8(memory->base) : u8(std::get<Zmm>(third));
        const bool broadcasts = memory && memory->broadcasts;
        const auto lacks = [](u8 number, int bit) { return ~number >> bit & 1; };
        bytes(0x62,
              lacks(first, 3) << 7 | lacks(last, 4) << 6 | lacks(last, 3) << 5 | lacks(first, 4) << 4 |
                  opcode.map,
              (~second & 15) << 3 | 4 | opcode.prefix,
              0x40 | (broadcasts && embeds_broadcast) << 4 | lacks(second, 4) << 3 | u8(mask), opcode.code);
        memory ? operands(first, *memory, broadcasts ? 4 : 64) : operands(first, last);
    }

    std::byte* at_;
};

}  // namespace gfxsim::x86
