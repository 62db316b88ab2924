// All loaded code, as waves of one size run it. A function is disassembled when a wave first enters it, and
// translated piece by piece as waves get there. Any host thread may ask for an entry.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "instruction_set.h"

namespace gfxsim {

// Where a wave starts an instruction, under one MODE.
struct Entry {
    const Step* step = nullptr;
    const Site* site = nullptr;
    Mode mode;
};

class Program {
  public:
    Program(const InstructionSet&, Disassembler&, const Settings&, unsigned wave_size);
    ~Program();

    const InstructionSet& instruction_set() const { return instruction_set_; }
    Observer* observer() const { return observer_; }
    unsigned wave_size() const { return wave_size_; }

    // Null if no instruction of loaded code starts at `pc`.
    const Entry* find(Address pc, Mode mode) {
        const Entry* entry = recent(pc).load(std::memory_order_acquire);
        return entry && entry->site->pc == pc && entry->mode == mode ? entry : translate(pc, mode);
    }
    void forget(Address begin, Address end);

    // Rows with these values, shared by all who ask for the same. Only for use while translating.
    Rows constant(std::span<const u32> lanes);
    Rows uniform_constant(u64 bits);  // Two rows: the low word and the high word.
    const std::string* keep(std::string text);
    const std::byte* constants_end() const;

  private:
    struct Function;
    struct Store;

    std::atomic<const Entry*>& recent(Address pc) { return recent_[pc / 4 % recent_.size()]; }
    const Entry* translate(Address pc, Mode);
    Function* function_at(Address pc);
    void translate_run(Function&, std::span<Entry> entries, std::size_t first, Mode);
    void compile_for_host(std::span<u64> steps, std::span<const u8> step_begins);

    const InstructionSet& instruction_set_;
    Disassembler& disassembler_;
    Observer* observer_;
    bool wants_host_compiler_;
    unsigned wave_size_;
    std::unique_ptr<Store> store_;
    std::array<std::atomic<const Entry*>, 4096> recent_{};
};

// Ends a run of steps: the wave goes on at `target`, as if from just before instruction number `position`.
void emit_link(Translator&, Address target, u32 position);

}  // namespace gfxsim
