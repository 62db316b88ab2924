// The simulated GPUs: their memory and code, and the one machine and queue that serve them all in turn.
// It knows nothing of HIP's types or versions.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "device/configuration.h"
#include "device/gpus.h"
#include "device/loaded_code.h"
#include "device/scheduler.h"
#include "sanitizer/sanitizer.h"

namespace gfxsim {

template <class T = void>
T* pointer_to(Address address) {
    return reinterpret_cast<T*>(address);
}

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// The GPU for which memory was allocated. Device memory counts against it, and is closed to the others.
struct Owner {
    int gpu;
    std::shared_ptr<const GpuSet> guests = nullptr;  // Beside its peers, such as those of a pool.
};

// Memory that kernels may touch.
struct Block : Allocation {
    Pages pages;  // Empty where the memory is someone else's, as the program's is after hipHostRegister.
    std::uint64_t serial = 0;
    std::optional<Owner> owner;  // None for what the runtime shares among all GPUs.

    int gpu() const { return owner ? owner->gpu : 0; }
    bool holds(Address address, std::uint64_t length) const {
        return address >= begin && address - begin <= bytes && length <= bytes - (address - begin);
    }
};

// The program holds no code for the device.
struct NoCode : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Device {
  public:
    Device();

    Machine& machine();
    // From now on the machine has only the memory that this GPU's kernels may touch.
    void run_as(int gpu);
    bool is_hidden(const Block&) const;
    Scheduler& scheduler() { return scheduler_; }
    LoadedCode& code() { return code_; }
    Sanitizer* sanitizer() { return sanitizer_.get(); }  // Null unless the run is sanitized.

    // No kernel may be running.
    void grow_stacks(std::uint32_t bytes_per_lane);

    // Zeroed. Throws std::bad_alloc.
    Address allocate(std::uint64_t bytes, Allocation::Kind, std::uint64_t alignment = 1,
                     std::optional<Owner> = {});
    void expose(Allocation, Pages = {}, std::optional<Owner> = {});
    void release(Address begin);
    const Block* block_at(Address) const;
    bool overlaps_block(Address begin, std::uint64_t bytes) const;
    // Whether it lies among the allocations but in none, as a freed pointer does.
    bool is_unallocated(Address) const;
    std::uint64_t free_bytes(int gpu) const { return configuration().memory_bytes - used_bytes_[gpu]; }

    // Those with peer access to this GPU's memory.
    GpuSet guests_of(int gpu) const { return guests_[gpu]; }
    void set_guests(int gpu, GpuSet);
    // After a change to the guests of some memory.
    void remap();

    // From a bundle or a bare code object. Throws NoCode, DamagedCode or UnsupportedCode.
    const CodeObject& load(Bytes image);
    void unload(const CodeObject&);

    // After a kernel's fault the device runs nothing more, until it is reset.
    std::optional<Fault::Kind> fault() const { return fault_; }
    void raise(Fault::Kind, const std::string& message);
    void recover();

  private:
    void after_fork();

    Target target_;
    LoadedCode code_;
    std::unique_ptr<Sanitizer> sanitizer_;
    std::unique_ptr<Machine> machine_;
    Scheduler scheduler_;
    std::map<Address, Block> blocks_;
    Address next_address_;
    std::uint64_t next_serial_ = 1;
    std::array<std::uint64_t, most_gpus> used_bytes_{};
    std::array<GpuSet, most_gpus> guests_;
    int running_gpu_ = 0;
    std::optional<Fault::Kind> fault_;
};

// Made on first use. The caller holds runtime_mutex().
Device& device();

// Defined by the API layer, since what follows a kernel's fault depends on HIP's version.
void on_kernel_fault();

}  // namespace gfxsim
