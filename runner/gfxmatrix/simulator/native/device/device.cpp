#include "device/device.h"

#include <pthread.h>

#include <utility>

#include "device/leaks.h"
#include "device/reports.h"
#include "loading/bundle.h"

namespace gfxsim {
namespace {

// Allocations get the same addresses in every run, and a freed address is not used again for a long time.
constexpr Address first_address = 0x2000'0000'0000;
constexpr Address last_address = 0x5000'0000'0000;
// So that an index that is somewhat too large does not land in the next allocation.
constexpr std::uint64_t gap_bytes = 256 << 10;

bool device_exists = false;

// Runs after the program's own destructors. A supervisor would call a decoder that outlives it a leak.
__attribute__((destructor)) void end_decoder() {
    const std::lock_guard guard(runtime_mutex());
    if (device_exists) device().code().stop_decoder();
}

NoCode no_code_among(const std::vector<Bundle::Entry>& entries) {
    std::vector<std::string> targets;
    for (const Bundle::Entry& entry : entries) {
        if (entry.target == "amdgcnspirv") throw UnsupportedCode("SPIR-V code");
        targets.push_back(entry.target);
    }
    const Configuration& wanted = configuration();
    return NoCode("holds no code for " + wanted.target_id + ", only for " +
                  (targets.empty() ? "the host" : joined(targets, ", ")) +
                  ". Compile it with --offload-arch=" + wanted.target.processor + ".");
}

const Bundle::Entry& entry_for_device(const std::vector<Bundle::Entry>& entries) {
    const Bundle::Entry* entry =
        best_entry(entries, configuration().target_id, configuration().generic_target);
    if (!entry) throw no_code_among(entries);
    return *entry;
}

}  // namespace

Device::Device()
    : target_(configuration().target),
      sanitizer_(configuration().sanitizes ? Sanitizer::create() : nullptr),
      scheduler_(configuration().settings.seed),
      next_address_(first_address) {
    pthread_atfork([] { runtime_mutex().lock(); }, [] { runtime_mutex().unlock(); },
                   [] { device().after_fork(); });
    device_exists = true;
}

void Device::after_fork() {
    new (&runtime_mutex()) FairMutex;  // Its other waiters were threads of the parent.
    code_.stop_decoder();
    forget_allocations();
    scheduler_.after_fork();
    static_cast<void>(machine_.release());  // Its destructor would wait for threads of the parent.
}

Machine& Device::machine() {
    if (!machine_) {
        Settings settings = configuration().settings;
        if (sanitizer_) settings.observer = &sanitizer_->observer();
        machine_ = Machine::create(target_, settings, code_);
        for (const auto& [begin, block] : blocks_) {
            if (!is_hidden(block)) machine_->map(block);
        }
    }
    return *machine_;
}

void Device::run_as(int gpu) {
    if (std::exchange(running_gpu_, gpu) != gpu) remap();
}

bool Device::is_hidden(const Block& block) const {
    if (block.kind != Allocation::Kind::device || !block.owner || block.gpu() == running_gpu_) return false;
    return !guests_[block.gpu()][running_gpu_] &&
           !(block.owner->guests && block.owner->guests->test(running_gpu_));
}

void Device::set_guests(int gpu, GpuSet guests) {
    if (std::exchange(guests_[gpu], guests) != guests) remap();
}

void Device::remap() {
    if (!machine_) return;
    for (const auto& [begin, block] : blocks_) {
        if (is_hidden(block)) {
            machine_->unmap(begin);
        } else if (block.kind == Allocation::Kind::device) {
            machine_->map(block);
        }
    }
}

void Device::grow_stacks(std::uint32_t bytes_per_lane) {
    if (bytes_per_lane <= target_.stack_bytes_per_lane) return;
    target_.stack_bytes_per_lane = bytes_per_lane;
    machine_.reset();
}

Address Device::allocate(std::uint64_t bytes, Allocation::Kind kind, std::uint64_t alignment,
                         std::optional<Owner> owner) {
    const bool on_device = kind == Allocation::Kind::device;
    if (bytes > (on_device ? free_bytes(owner ? owner->gpu : 0) : configuration().memory_bytes))
        throw std::bad_alloc();
    // The gap is mapped too, so that the kernel joins neighbours and its limit on mappings is far off.
    Pages pages(round_up(bytes + alignment - 1, gap_bytes) + gap_bytes, next_address_);
    next_address_ += pages.size();
    if (next_address_ > last_address) next_address_ = first_address;
    const Address begin = round_up(pages.address(), alignment);
    expose({begin, bytes, kind, true}, std::move(pages), std::move(owner));
    return begin;
}

void Device::expose(Allocation allocation, Pages pages, std::optional<Owner> owner) {
    Block block{allocation, std::move(pages), next_serial_++, std::move(owner)};
    if (machine_ && !is_hidden(block)) machine_->map(allocation);
    if (sanitizer_) sanitizer_->map(allocation);
    if (allocation.kind == Allocation::Kind::device) used_bytes_[block.gpu()] += allocation.bytes;
    blocks_.emplace(allocation.begin, std::move(block));
}

void Device::release(Address begin) {
    const auto block = blocks_.find(begin);
    if (block == blocks_.end()) return;
    if (machine_) machine_->unmap(begin);
    if (sanitizer_) sanitizer_->unmap(begin);
    if (block->second.kind == Allocation::Kind::device)
        used_bytes_[block->second.gpu()] -= block->second.bytes;
    blocks_.erase(block);
}

const Block* Device::block_at(Address address) const {
    auto found = blocks_.upper_bound(address);
    if (found == blocks_.begin()) return nullptr;
    return (--found)->second.holds(address, 1) ? &found->second : nullptr;
}

bool Device::overlaps_block(Address begin, std::uint64_t bytes) const {
    const auto next = blocks_.lower_bound(begin);
    return block_at(begin) || (next != blocks_.end() && next->first - begin < bytes);
}

bool Device::is_unallocated(Address address) const {
    return address >= first_address && address < next_address_ && !block_at(address);
}

const CodeObject& Device::load(Bytes image) {
    code_.start_decoder();
    std::unique_ptr<CodeObject> object;
    if (ElfFile::begins(image)) {
        object = std::make_unique<CodeObject>(image);
    } else {
        object = std::make_unique<CodeObject>(entry_for_device(Bundle(image).entries()).code);
    }
    entry_for_device({{object->target(), {}}});
    for (const Allocation& segment : object->segments()) expose(segment);
    return code_.add(std::move(object));
}

void Device::unload(const CodeObject& object) {
    for (const Allocation& segment : object.segments()) release(segment.begin);
    code_.remove(object);
}

void Device::raise(Fault::Kind kind, const std::string& message) {
    report(Problem::fault,
           (kind == Fault::Kind::memory ? "memory access fault: " : "kernel fault: ") + message);
    fault_ = kind;
    scheduler_.discard_work(true);
    on_kernel_fault();
}

void Device::recover() {
    fault_.reset();
    scheduler_.discard_work(false);
}

Device& device() {
    static Device only;
    return only;
}

}  // namespace gfxsim

// For a test runner, which must not be the one to start the runtime.
extern "C" int gfxsim_has_started() { return gfxsim::device_exists; }

// The linker sends this library's static destructors here, and so they never run: programs launch kernels
// from their own static destructors, and leave work in the queue when they exit.
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
