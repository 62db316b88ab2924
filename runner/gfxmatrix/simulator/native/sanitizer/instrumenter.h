// Puts the checks into translated code.
#pragma once

#include <map>

#include "inspection.h"
#include "watched_access.h"

namespace gfxsim::sanitizer {

class Instrumenter : public Observer {
  public:
    void instrument(Translator&, const Effects&) final;
    bool allows_entry() const final { return !has_joined_; }
    // For code that is unloaded.
    void forget(Address begin, Address end);

  private:
    // Instructions that change no counter share one test of their registers, and while it finds nothing they
    // run as if unwatched. Any other instruction may end a stretch, or be one by itself.
    struct Stretch {
        struct Member {
            const Site* site;
            const Inspection* inspection = nullptr;  // Made when first needed.
        };

        void add(const RegisterSet&);
        static const Step* run(Wave&, const Step*);
        const Step* run_closely(Wave&, const Step*);

        // The words of a RegisterSet that matter.
        unsigned words = 0;
        u8 indices[RegisterSet::word_count];
        u64 masks[RegisterSet::word_count];
        Instrumenter* instrumenter;
        std::vector<Member> members;
        std::size_t replayed = 0;        // How many of them run one by one if the test finds something,
        std::size_t begin = 0, end = 0;  // and where their steps lie, with the test's.
    };

    void watch_registers(Translator&, const Effects&);
    void watch_accesses(Translator&, const Effects&);
    const Inspection& inspection_of(const Wave&, const Site&);

    std::multimap<Address, Stretch> stretches_;
    std::multimap<Address, WatchedAccess> accesses_;
    std::multimap<Address, Inspection> inspections_;
    Stretch* open_ = nullptr;
    bool has_joined_ = false, is_inspecting_ = false;
    Inspection* inspected_ = nullptr;
};

}  // namespace gfxsim::sanitizer
