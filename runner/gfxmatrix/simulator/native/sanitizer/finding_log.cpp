#include "finding_log.h"

#include "engine/workgroup.h"

namespace gfxsim::sanitizer {

Witness witness(const Wave& wave, const Site& site, std::optional<u32> lane, std::string action) {
    return {{site.pc, wave.workgroup->id(), wave.index}, lane, std::move(action), site.text};
}

std::vector<Finding> FindingLog::take() {
    std::vector<Finding> taken;
    std::erase_if(undecided_, [&](const auto& entry) {
        const auto& [encounter, finding] = entry;
        if (!encounter.is_race()) return false;
        racing_.insert({encounter.earlier->site->pc, encounter.later->site->pc});
        taken.push_back(finding);
        return true;
    });
    // A load that came too early found nothing there: that is the race again.
    for (Finding& finding : std::exchange(findings_, {})) {
        if (finding.kind != Finding::Kind::uninitialised ||
            !racing_.contains(finding.witnesses.back().place.pc))
            taken.push_back(std::move(finding));
    }
    return taken;
}

}  // namespace gfxsim::sanitizer
