// Keeps on disk where a long kernel's waves are, for the supervisor that may have to kill the process.
#pragma once

#include <set>

#include "device/launch.h"
#include "device/source_lines.h"

namespace gfxsim {

class WaveWatch {
  public:
    WaveWatch() = default;
    WaveWatch(const WaveWatch&) = delete;
    ~WaveWatch();

    // Costs nothing until the kernel has run for a while, and then looks ever less often.
    void look_if_due(const Launch&, const Execution&);

  private:
    using WaveId = std::pair<Dim3, std::uint32_t>;

    std::vector<std::string> places_of(const std::vector<WaveStatus>&);
    const char* activity_of(const WaveStatus&) const;

    Clock::time_point started_ = Clock::now();
    Clock::duration next_look_ = std::chrono::milliseconds(100);
    std::set<WaveId> seen_before_;
    std::map<Address, SourceStack> sources_;
};

}  // namespace gfxsim
