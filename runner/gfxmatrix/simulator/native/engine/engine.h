// The machine that runs gfx code, as the HIP runtime sees it. It knows nothing of HIP, files or threads of
// the program. A device address is a host address. Calls come from one thread at a time.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace gfxsim {

using Address = std::uint64_t;
using Dim3 = std::array<std::uint32_t, 3>;

// Processors that share an instruction set and a way to start a wave.
enum class Family { gfx908, gfx90a, gfx942, gfx950, gfx10, gfx11, gfx12 };

// A row of the table in matrix/archs.py.
struct Target {
    std::string processor;
    Family family;
    bool has_sram_ecc;
    std::uint32_t compute_units;
    std::uint32_t waves_per_compute_unit;
    std::uint32_t lds_bytes_per_compute_unit;
    std::uint32_t stack_bytes_per_lane;  // Added to the scratch of a kernel whose stack is dynamic.
};

class Observer;

struct Settings {
    std::uint64_t seed = 0;     // Orders the waves.
    unsigned host_threads = 1;  // No result depends on it, unless workgroups race with plain accesses.
    Observer* observer = nullptr;
    bool writes_host_code = true;  // Where the host allows. No result depends on it.
};

struct Allocation {
    enum class Kind { device, host, managed, code, variable, arguments, runtime };
    Address begin;
    std::uint64_t bytes;
    Kind kind;
    bool writable;
};

struct Disassembly {
    std::uint32_t bytes;
    std::string text;  // As LLVM prints it; empty where the bytes are no instruction.
};

// The toolchain's disassembler.
class Disassembler {
  public:
    virtual ~Disassembler() = default;
    // Consecutive instructions from `pc` to the end of its function; none if `pc` is not in loaded code.
    virtual std::vector<Disassembly> disassemble(Address pc, unsigned wave_size) = 0;
};

struct Dispatch {
    Address descriptor;  // The kernel descriptor, in loaded code.
    Address arguments;   // Filled, with the hidden ones.
    Address packet;      // The HSA dispatch packet.
    Address queue;       // An amd_queue_t, from which code object 4 reads the apertures.
    Dim3 work_items;     // Of the whole grid; the last workgroup of a dimension may be partial.
    Dim3 workgroup_size;
    std::uint32_t dynamic_lds_bytes;
};

// The upper halves of the flat addresses that lead to LDS and to scratch. No host address has them.
inline constexpr std::uint32_t shared_aperture = 0x1000000;
inline constexpr std::uint32_t private_aperture = 0x2000000;

struct WavePlace {
    Address pc;
    Dim3 workgroup;
    std::uint32_t wave;
};

// Why a dispatch ended early.
struct Fault {
    enum class Kind {
        memory,       // The kernel's fault.
        trap,         // The kernel's: abort, a failed assert, __builtin_trap.
        illegal,      // The kernel's: it jumped out of its code, or overran its stack.
        unsupported,  // The simulator's: an instruction or a mode that it lacks.
    };
    Kind kind;
    std::string message;  // "reads 4 bytes at 0x..., 12 bytes past the end of a device allocation of 400"
    std::string instruction;
    WavePlace place;
    std::optional<std::uint32_t> lane;
};

struct WaveStatus {
    enum class Activity { running, at_barrier, sleeping };
    WavePlace place;
    Activity activity;
};

struct Unfinished {};
struct Finished {};
using Progress = std::variant<Unfinished, Finished, Fault>;

// One dispatch on its way.
class Execution {
  public:
    virtual ~Execution() = default;
    // Runs a bounded number of instructions, some milliseconds' worth. It also returns when a wave signals
    // the host or all waves wait. Between calls the runtime may serve host calls, change the allocations,
    // and advance other executions.
    virtual Progress advance() = 0;
    virtual std::vector<WaveStatus> resident_waves() const = 0;
    virtual std::uint64_t instructions_run() const = 0;
};

class Machine {
  public:
    static std::unique_ptr<Machine> create(Target, Settings, Disassembler&);
    virtual ~Machine() = default;
    // Kernels may touch only what is mapped. Unmapping code forgets what was decoded from it.
    virtual void map(Allocation) = 0;
    virtual void unmap(Address begin) = 0;
    // How many workgroups of this kernel are resident at once on one compute unit.
    virtual std::uint32_t occupancy(Address descriptor, std::uint32_t threads,
                                    std::uint32_t dynamic_lds_bytes) const = 0;
    virtual std::unique_ptr<Execution> start(const Dispatch&) = 0;
};

}  // namespace gfxsim
