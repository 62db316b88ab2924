// Puts the checks into translated code.
#pragma once

#include <map>

#include "inspection.h"
#include "watched_access.h"

namespace gfxsim::sanitizer {

class Instrumenter : public Observer {
  public:
    void instrument(Translator&, const Effects&) final;
    // For code that is unloaded.
    void forget(Address begin, Address end);
    const Inspection& inspection_of(const Wave&, const Site&);

  private:
    void watch_registers(Translator&, const Effects&);
    void watch_accesses(Translator&, const Effects&);

    std::multimap<Address, WatchedAccess> accesses_;
    std::multimap<Address, Inspection> inspections_;
    bool is_inspecting_ = false;
    Inspection* inspected_ = nullptr;
};

}  // namespace gfxsim::sanitizer
