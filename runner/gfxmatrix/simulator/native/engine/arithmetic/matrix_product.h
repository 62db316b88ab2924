// D = A * B + C, on matrices that are spread over a wave's lanes. MFMA and WMMA differ in where they lie.
#pragma once

#include "../translator.h"
#include "elements.h"

namespace gfxsim {

// What a mnemonic says, as in v_mfma_f32_16x16x32_fp8_bf8 or v_mfma_f32_32x32x4bf16_1k.
struct MatrixShape {
    unsigned side, depth;  // A is side x depth, and B is depth x side.
    std::string_view result, a, b;

    static MatrixShape of(std::string_view mnemonic);
};

// Signs to change as a matrix is read.
struct SignChange {
    bool negates_even = false, negates_odd = false, absolute = false;  // Even and odd elements of a lane.
};

// A lane holds part of one row of A, and the matching part of one column of B. A row of D lies in `side`
// consecutive lanes of one element. The step ignores EXEC, as the instructions do.
struct MatrixProduct {
    // For a row of D: the first lane with its row of A, and the first with its first column of B.
    struct RowLanes {
        u8 a, b;
    };
    static constexpr unsigned most_rows = 64, most_elements = 32;

    ElementList a, b, c, d;
    SignChange a_signs, b_signs, c_signs;
    u8 side;
    u8 parts, part_distance;                 // How many lanes share a row of A, and how far apart they are.
    u8 b_lane_mask = 63, b_lane_offset = 0;  // Lane l takes its B from (l & mask) + offset, around the wave.
    bool flushes = false, saturates = false;
    RowLanes rows[most_rows];

    // Takes operands 0 to 3, for the lists whose elements and counts are set, and emits the step.
    void emit(Translator&);
};

}  // namespace gfxsim
