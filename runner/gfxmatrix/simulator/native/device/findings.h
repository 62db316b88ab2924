// The sanitizer's findings on their way to the supervisor, with their source lines.
#pragma once

#include "device/launch.h"
#include "device/source_lines.h"
#include "sanitizer/sanitizer.h"

namespace gfxsim {

class LaunchFindings {
  public:
    LaunchFindings(Sanitizer&, const Launch&, Address packet);

    void resume() { check_->resume(); }
    // When the launch has ended, and now and then while it runs, in case it never does.
    void report(const Progress&);

  private:
    std::unique_ptr<LaunchCheck> check_;
    const Launch& launch_;
    Clock::time_point due_;
    std::set<std::string> reported_;
};

// The members of a site's JSON object that say what happens, and where in the source.
std::string site_members(const std::string& action, const SourceStack&);
void record_finding(Finding::Kind, const std::vector<std::string>& sites, const std::string& advice,
                    const std::string& more_members = "");

}  // namespace gfxsim
