// What one launch has shown so far.
#pragma once

#include <map>
#include <set>

#include "sanitizer.h"
#include "watched_access.h"

namespace gfxsim::sanitizer {

Witness witness(const Wave&, const Site&, std::optional<u32> lane, std::string action);

class FindingLog {
  public:
    // `make` gives the Finding, and is called once for each pair of instructions.
    template <class Make>
    void add(Finding::Kind kind, const Site& site, const Site* other, Make make) {
        if (seen_.emplace(kind, &site, other).second) findings_.push_back(make());
    }
    // Whether it is a race is decided late, since the rest of the launch may show what the accesses are for.
    template <class Make>
    void add(const Encounter& encounter, Make make) {
        if (encounter == last_) return;
        last_ = encounter;
        if (met_.insert(encounter).second) undecided_.emplace_back(encounter, make());
    }
    std::vector<Finding> take();

  private:
    std::set<std::tuple<Finding::Kind, const Site*, const Site*>> seen_;
    std::vector<Finding> findings_;
    Encounter last_{};
    std::set<Encounter> met_;
    std::vector<std::pair<Encounter, Finding>> undecided_;
    std::set<Address> racing_;
};

}  // namespace gfxsim::sanitizer
