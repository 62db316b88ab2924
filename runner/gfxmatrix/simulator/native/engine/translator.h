// What an instruction's definition uses to turn it into steps: its operands, resolved once, and `emit`.
#pragma once

#include <new>

#include "instruction.h"
#include "step.h"

namespace gfxsim {

// An instruction in loaded code. Steps that can stop or fault keep a pointer to theirs.
struct Site {
    Address pc;
    u32 position;  // How many instructions of its function come before it.
    u32 bytes;
    std::string text;

    // The low 16 bits of the encoding, where branches and a few others keep what LLVM prints as symbols.
    u16 immediate() const { return *reinterpret_cast<const u16*>(pc); }
};

// Thrown by a step. It ends the dispatch.
struct WaveFault {
    Fault::Kind kind;
    std::string message;
    const Site* site;
    std::optional<u32> lane = std::nullopt;
};

// The registers that an instruction reads and writes, for an Observer.
struct RegisterUse {
    enum class File : u8 { scalar, vector };
    File file;
    bool written;
    u16 first, count;
};

struct Access;

class Translator {
  public:
    Translator(Program&, Mode);
    ~Translator();

    Family family() const { return family_; }
    unsigned wave_size() const { return wave_size_; }
    Mode mode() const { return mode_; }
    Program& program() const { return program_; }
    const Site& site() const { return *site_; }
    Instruction& instruction() { return *instruction_; }
    Modifiers& modifiers() { return instruction_->modifiers; }
    unsigned operand_count() const { return unsigned(instruction_->operands.size()); }
    const Operand& operand(unsigned index) const;

    // Adds a step: a `void(Wave&)` that captures plain values only.
    template <class Closure>
    void emit(const Closure& closure) {
        emit(run_closure<Closure>, closure);
    }
    template <class Payload>
    void emit(Handler handler, const Payload& payload) {
        static_assert(std::is_trivially_destructible_v<Payload> && alignof(Payload) <= alignof(Step));
        new (reserve(sizeof(StepWith<Payload>))) StepWith<Payload>{{handler}, payload};
    }

    // Operands. Each of these throws Unsupported if the operand is of another kind, or has a modifier.
    ScalarSource scalar_source(const Operand&, ValueType);
    ScalarRegister scalar_destination(const Operand&);
    Rows vector_source(const Operand&);
    Rows vector_destination(const Operand&);
    // Rows for any kind of operand: a scalar or a constant is spread over the lanes, and a constant is
    // repeated until it fills `registers`.
    Rows spread_source(const Operand&, ValueType, unsigned registers);
    u64 constant_bits(const Operand&, ValueType) const;

    Rows constant(u64 bits, ValueType);
    Rows constant(u32 bits) { return constant(bits, Encoding<u32>::type); }
    Rows temporary(unsigned rows);  // Lasts until the next instruction.
    Rows after(Rows first, unsigned rows) const { return first.after(rows, wave_size_); }
    Rows vector_register(unsigned index) const;
    void note(RegisterUse use) { uses_.push_back(use); }  // For registers that no operand names.
    void note(const Access&);
    // What has been emitted so far only waits, and an observer's steps belong behind it.
    void begin_effects() { effects_start_ = steps_.size(); }

    // No wave passes from this instruction to the next one.
    void end_run() { run_ended_ = true; }

  private:
    friend class Observer;
    friend class Program;
    // Adds the steps of one instruction, or a step that reports why it has none.
    void translate(const Site&);
    void translate_dual(Instruction& x, Instruction& y);
    void translate_one(Instruction&);
    void instrument(std::size_t parts);
    void* reserve(std::size_t bytes);

    Program& program_;
    Family family_;
    unsigned wave_size_;
    Mode mode_;
    const Site* site_ = nullptr;
    Instruction* instruction_ = nullptr;
    Instruction parsed_[2];
    std::vector<u64> steps_;
    std::vector<u8> step_begins_;  // For each word of `steps_`.
    std::size_t effects_start_ = 0;
    std::vector<RegisterUse> uses_;
    std::vector<Access> accesses_;
    Rows overwritten_, saved_;  // A register that the first of a dual pair writes, and its old value.
    unsigned temporaries_ = 0;
    bool run_ended_ = false;
};

}  // namespace gfxsim
