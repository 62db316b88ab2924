// The bits of a wave's registers that come from memory without a value, and the load that they came from.
#pragma once

#include "finding_log.h"

namespace gfxsim::sanitizer {

struct Origin {
    const WatchedAccess* load = nullptr;
    Location location{};
    u8 wave = 0, lane = 0;
    bool is_outside = false;
    // The load had defined bytes too and they have only been moved since, as with a struct's padding.
    bool may_be_padding = false;
};

class UndefinedBits {
  public:
    // A row, or one word for a scalar register. It means something only while `any` has the register.
    u32* of(Register which) {
        return is_vector(which) ? storage_->rows[which] : &storage_->scalars[which - vector_registers];
    }
    u64 lanes_of(Register which) const { return any.has(which) ? storage_->lanes[which] : 0; }
    u32 at(Register which, unsigned lane) {
        return any.has(which) ? of(which)[is_vector(which) ? lane : 0] : 0;
    }
    Origin& origin_of(Register which) { return storage_->origins[which]; }

    // To change a register's bits: open it, write them, and close it.
    u32* open(Register);
    void close(Register, unsigned wave_size);
    void define(Register, u64 lanes, u32 bits = ~0u);

    RegisterSet any;

  private:
    struct Storage {
        alignas(64) u32 rows[vector_registers][max_wave_size];
        u32 scalars[sgpr::count];
        u64 lanes[register_count];  // All, for a scalar register.
        Origin origins[register_count];
    };
    std::unique_ptr<Storage> storage_;
};

enum class Use { address, branch, result };

void report_use(const Wave&, const Site&, std::optional<u32> lane, Use, const Origin&);
// Reports a register if any of these lanes is undefined, and from then on takes it as defined.
void require_defined(const Wave&, const Site&, Register, u64 lanes, Use);

}  // namespace gfxsim::sanitizer
