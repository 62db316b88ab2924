#include "releases.h"

namespace gfxsim::sanitizer {

u32 Releases::add(const Knowledge& known, unsigned waves) {
    releases_.push_back({known.ordered, reaches_.size(), waves});
    for (unsigned wave = 0; wave < waves; ++wave)
        reaches_.push_back({known.completed.of[wave], known.written_back.of[wave]});
    return u32(releases_.size() - 1);
}

const GridClock& Releases::clock_of(u32 number, u64 workgroup) {
    Release& release = releases_[number];
    GridClock own;
    for (unsigned wave = 0; wave < release.waves; ++wave)
        own.join({workgroup, wave, reaches_[release.first_reach + wave]});
    release.waves = 0;
    release.clock.join(own);
    return release.clock;
}

void Releases::keep(std::span<u32> numbers) {
    std::size_t kept = 1, kept_reaches = 0;
    for (std::size_t number = 1; number < numbers.size(); ++number) {
        if (!numbers[number]) continue;
        Release release = std::move(releases_[number]);
        const std::size_t first = std::exchange(release.first_reach, kept_reaches);
        for (unsigned wave = 0; wave < release.waves; ++wave)
            reaches_[kept_reaches++] = reaches_[first + wave];
        releases_[kept] = std::move(release);
        numbers[number] = u32(kept++);
    }
    releases_.resize(kept);
    reaches_.resize(kept_reaches);
    ++generation_;
}

}  // namespace gfxsim::sanitizer
