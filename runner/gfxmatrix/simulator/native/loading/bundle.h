// clang's offload bundles, which hold one code object for each target.
#pragma once

#include <string>
#include <vector>

#include "engine/pages.h"
#include "loading/bytes.h"

namespace gfxsim {

class Bundle {
  public:
    struct Entry {
        std::string target;  // "gfx90a:xnack-"
        Bytes code;
    };

    static bool begins(Bytes);

    // The bytes may go on past the bundle's end, and must outlive it.
    explicit Bundle(Bytes);

    const std::vector<Entry>& entries() const { return entries_; }
    std::size_t stored_size() const { return stored_size_; }

  private:
    void decompress(Bytes);
    std::size_t read_entries(Bytes);

    Pages decompressed_;
    std::vector<Entry> entries_;
    std::size_t stored_size_ = 0;
};

// "gfx90a:xnack-", from a bundle's entry or a code object's metadata, where a triple precedes it.
std::string target_id_in(std::string_view name);

// The best entry for a device such as "gfx90a:sramecc+:xnack-", which also runs `generic_target`; or null.
const Bundle::Entry* best_entry(const std::vector<Bundle::Entry>&, const std::string& device,
                                const std::string& generic_target);

}  // namespace gfxsim
