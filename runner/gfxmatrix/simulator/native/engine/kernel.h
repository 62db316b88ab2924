// A kernel descriptor: what a kernel needs, and how its waves start. LLVM's AMDGPU guide has the layout.
#pragma once

#include "wave.h"

namespace gfxsim {

class KernelDescriptor {
  public:
    KernelDescriptor(Address descriptor, const Target&);

    Address entry() const;
    unsigned wave_size() const { return family_ >= Family::gfx10 && field(properties, 10, 1) ? 32 : 64; }
    Mode mode() const;
    u32 lds_bytes(u32 dynamic_bytes) const;
    u32 scratch_bytes() const;

    // The scalar registers that are the same in every wave of a dispatch.
    std::array<u32, sgpr::count> shared_scalars(const Dispatch&) const;
    // Sets the others, and the vector registers. `ids` has each lane's x | y << 10 | z << 20.
    void start(Wave&, Dim3 workgroup, unsigned waves, const u32* ids) const;

  private:
    // The descriptor's words.
    enum Word {
        fixed_lds,
        fixed_scratch,
        argument_bytes,
        entry_offset = 4,
        resources3 = 11,
        resources1,
        resources2,
        properties
    };

    u32 field(Word word, unsigned shift, unsigned bits) const {
        return words_[word] >> shift & ((1u << bits) - 1);
    }
    u32 preloaded_words() const { return field(properties, 16, 7); }
    void clear_vector_registers(Wave&) const;

    Address descriptor_;
    Family family_;
    u32 stack_bytes_;
    u32 words_[16];
};

}  // namespace gfxsim
