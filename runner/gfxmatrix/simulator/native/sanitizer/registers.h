// Both register files under one numbering: the vector registers, and then the scalar ones.
#pragma once

#include "engine/observer.h"
#include "engine/program.h"

namespace gfxsim::sanitizer {

using Register = u16;
inline constexpr unsigned register_count = vector_registers + sgpr::count;

inline constexpr bool is_vector(Register which) { return which < vector_registers; }
inline constexpr Register scalar_register(unsigned index) { return Register(vector_registers + index); }

struct RegisterRange {
    Register first = 0;
    u16 count = 0;

    RegisterRange() = default;
    RegisterRange(unsigned first, unsigned count) : first(Register(first)), count(u16(count)) {}
    explicit RegisterRange(const RegisterUse& use)
        : RegisterRange(use.file == RegisterUse::File::vector ? use.first : scalar_register(use.first),
                        use.count) {}

    unsigned end() const { return first + count; }
    bool has(unsigned which) const { return which - first < count; }
    bool overlaps(RegisterRange other) const { return first < other.end() && other.first < end(); }
};

struct RegisterSet {
    static constexpr unsigned word_count = register_count / 64 + 2;  // A range may reach into the next word.
    u64 words[word_count] = {};

    bool has(unsigned which) const { return words[which / 64] >> which % 64 & 1; }
    void set(unsigned which, bool is_member) {
        words[which / 64] = (words[which / 64] & ~(u64(1) << which % 64)) | u64(is_member) << which % 64;
    }
    GFXSIM_INLINE bool meets(const RegisterSet& other) const {
        u64 common = 0;
        for (unsigned word = 0; word < word_count; ++word) common |= words[word] & other.words[word];
        return common;
    }
    GFXSIM_INLINE bool has_any(RegisterRange range) const {
        const auto [low, high] = masks(range);
        return (words[range.first / 64] & low) | (words[range.first / 64 + 1] & high);
    }
    GFXSIM_INLINE void add(RegisterRange range) {
        const auto [low, high] = masks(range);
        words[range.first / 64] |= low;
        words[range.first / 64 + 1] |= high;
    }
    GFXSIM_INLINE void remove(RegisterRange range) {
        const auto [low, high] = masks(range);
        words[range.first / 64] &= ~low;
        words[range.first / 64 + 1] &= ~high;
    }

  private:
    GFXSIM_INLINE static std::pair<u64, u64> masks(RegisterRange range) {
        const u64 bits = (u64(1) << range.count) - 1;
        return {bits << range.first % 64, bits >> 1 >> (63 - range.first % 64)};
    }
};

// The registers behind some rows; none for a constant or a temporary.
inline RegisterRange registers_at(Rows rows, unsigned count, unsigned wave_size) {
    const i32 distance = rows.offset - register_rows(0, wave_size).offset;
    return distance < 0 ? RegisterRange{} : RegisterRange{unsigned(distance) / (4 * wave_size), count};
}

inline std::string name_of(Register which) {
    if (which < first_accumulator) return "v" + std::to_string(which);
    if (is_vector(which)) return "a" + std::to_string(which - first_accumulator);
    const unsigned index = which - vector_registers;
    return index / 2 == sgpr::vcc / 2 ? "vcc" : "s" + std::to_string(index);
}

}  // namespace gfxsim::sanitizer
