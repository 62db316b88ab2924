// Device memory: each allocation is a mapping of its own between guard zones, and costs only what is touched.
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "runtime.h"

namespace gfxemu {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kLazy = MAP_PRIVATE | MAP_NORESERVE;
constexpr size_t kMaxAllocation = size_t{1} << 38;
constexpr size_t kPatternBytes = 8 << 20;
constexpr size_t kQuarantine = 64;  // so many freed allocations keep their addresses, to name a late access

size_t page_bytes() { return getpagesize(); }
size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// By the end of their mapping. Never destroyed: a static object's destructor may still call hipFree.
std::map<const void*, Allocation>& allocations() {
    static auto* all = new std::map<const void*, Allocation>;
    return *all;
}

// A file in memory full of one byte, or -1.
int pattern_file(unsigned char value) {
    static std::map<int, int> files;
    const auto [entry, is_new] = files.emplace(value, -1);
    if (!is_new) return entry->second;
    const int file = memfd_create("gfxemu-pattern", MFD_CLOEXEC);
    if (ftruncate(file, kPatternBytes) != 0) return -1;
    void* bytes = mmap(nullptr, kPatternBytes, kReadWrite, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED) return -1;
    memset(bytes, value, kPatternBytes);
    munmap(bytes, kPatternBytes);
    return entry->second = file;
}

// memset within an allocation. The bulk of a huge range is mapped copy-on-write instead of written.
void fill(char* begin, unsigned char value, size_t bytes) {
    char* const end = begin + bytes;
    if (bytes >= 8 * kPatternBytes) {
        char* const aligned =
            reinterpret_cast<char*>(round_up(reinterpret_cast<size_t>(begin), page_bytes()));
        memset(begin, value, aligned - begin);
        const int file = pattern_file(value);
        for (begin = aligned; begin + kPatternBytes <= end; begin += kPatternBytes)
            if (mmap(begin, kPatternBytes, kReadWrite, kLazy | MAP_FIXED, file, 0) == MAP_FAILED) break;
    }
    memset(begin, value, end - begin);
}

hipError_t allocate(void** pointer, size_t bytes, hipMemoryType type) {
    const DeviceLock lock;
    if (!pointer) return remember(hipErrorInvalidValue);
    *pointer = nullptr;
    if (bytes == 0) return done();
    if (bytes > kMaxAllocation) return remember(hipErrorOutOfMemory);

    // The guards grow with the buffer, to catch an offset that is off by a whole stride or has wrapped.
    const size_t guard = round_up(max(bytes, size_t{1} << 20), page_bytes());
    const size_t whole = bytes & ~size_t{15}, body = round_up(whole, page_bytes());
    const size_t tail = whole < bytes ? page_bytes() : 0, total = 2 * guard + body + tail;
    char* mapping = static_cast<char*>(mmap(nullptr, total, PROT_NONE, kLazy | MAP_ANONYMOUS, -1, 0));
    if (mapping == MAP_FAILED) return remember(hipErrorOutOfMemory);
    if (mprotect(mapping + guard, body + tail, kReadWrite) != 0) {
        munmap(mapping, total);
        return remember(hipErrorOutOfMemory);
    }
    fill(mapping + guard, kPoison, body + tail);
    const Allocation& allocation = allocations()[mapping + total] = {
        mapping, total, mapping + guard + body - whole, bytes, type, false, 0};
    allocation.open_tail(false);
    *pointer = allocation.begin;
    return done();
}

hipError_t release(void* pointer) {
    const DeviceLock lock;
    if (!pointer) return done();
    Allocation* allocation = allocation_near(pointer);
    if (!allocation || allocation->begin != pointer || allocation->freed)
        return remember(hipErrorInvalidValue);
    allocation->freed = true;
    mmap(allocation->mapping, allocation->mapping_bytes, PROT_NONE, kLazy | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

    static Allocation* quarantine[kQuarantine];
    static size_t released;
    Allocation*& slot = quarantine[released++ % kQuarantine];
    if (slot) {
        munmap(slot->mapping, slot->mapping_bytes);
        allocations().erase(slot->mapping + slot->mapping_bytes);
    }
    slot = allocation;
    return done();
}

// One side of a copy or a fill: host memory, or a range that must lie within its allocation.
struct Range {
    char* begin;
    size_t bytes;

    bool valid() const {
        const Allocation* allocation = allocation_near(begin);
        if (!allocation) return begin != nullptr;
        return !allocation->freed && begin >= allocation->begin && begin <= allocation->end() &&
               bytes <= size_t(allocation->end() - begin);
    }
    void open_tail(bool open) const {
        const Allocation* allocation = allocation_near(begin);
        if (allocation && begin + bytes > allocation->tail()) allocation->open_tail(open);
    }
};

}  // namespace

void Allocation::open_tail(bool open) const {
    if (tail() < end() && type == hipMemoryTypeDevice)
        mprotect(tail(), page_bytes(), open ? kReadWrite : PROT_NONE);
}

Allocation* allocation_near(const void* address) {
    const auto found = allocations().upper_bound(address);
    return found != allocations().end() && address >= found->second.mapping ? &found->second : nullptr;
}

}  // namespace gfxemu

using namespace gfxemu;

hipError_t hipMalloc(void** pointer, size_t bytes) {
    if (const hipError_t error = check_can_block()) return error;
    return allocate(pointer, bytes, hipMemoryTypeDevice);
}

hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned) {
    return allocate(pointer, bytes, hipMemoryTypeHost);
}

hipError_t gfxemu::allocate_managed(void** pointer, size_t bytes) {
    return allocate(pointer, bytes, hipMemoryTypeManaged);
}

hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t) {
    return allocate(pointer, bytes, hipMemoryTypeDevice);
}

hipError_t hipFree(void* pointer) {
    if (const hipError_t error = check_can_block()) return error;
    return release(pointer);
}

// A graph may be replayed, so memory that is freed during a capture lives as long as the graph.
hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
    struct Release : Work {
        void* pointer;
        explicit Release(void* pointer) : pointer(pointer) {}
        hipError_t run() override { return hipSuccess; }
        ~Release() override { release(pointer); }
    };
    return submit_work(stream, new Release(pointer));
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
    const DeviceLock lock;
    *free = *total = sysconf(_SC_PHYS_PAGES) * page_bytes();
    for (const auto& [end, allocation] : allocations())
        if (!allocation.freed) *free -= min(*free, allocation.bytes);
    return done();
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
    const DeviceLock lock;
    *attributes = {};
    const Allocation* allocation = allocation_near(pointer);
    if (!allocation || !Range{(char*)pointer, 1}.valid())
        return remember(GFXEMU_HIP_BEFORE(6, 0) ? hipErrorInvalidValue : hipSuccess);
    attributes->type = allocation->type;
    attributes->isManaged = allocation->type == hipMemoryTypeManaged;
    attributes->devicePointer = const_cast<void*>(pointer);
    if (allocation->type != hipMemoryTypeDevice) attributes->hostPointer = attributes->devicePointer;
    return done();
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
    const DeviceLock lock;
    if (unsigned(kind) > hipMemcpyDefault) return remember(hipErrorInvalidMemcpyDirection);
    if (bytes == 0) return done();
    const Range target = {(char*)to, bytes}, source = {(char*)from, bytes};
    if (!target.valid() || !source.valid()) return remember(hipErrorInvalidValue);
    return submit(stream, [=] {
        if (!target.valid() || !source.valid())
            return set_sticky_error(hipErrorIllegalAddress, "a graph copies memory that has been freed");
        target.open_tail(true), source.open_tail(true);
        memmove(target.begin, source.begin, bytes);
        target.open_tail(false), source.open_tail(false);
    });
}

hipError_t gfxemu::fill_items(void* to, unsigned value, size_t item_bytes, size_t count, hipStream_t stream) {
    const DeviceLock lock;
    const size_t bytes = item_bytes * count;
    if (bytes == 0) return done();
    const Range target = {(char*)to, bytes};
    if (!target.valid()) return remember(hipErrorInvalidValue);
    return submit(stream, [=] {
        if (!target.valid())
            return set_sticky_error(hipErrorIllegalAddress, "a graph sets memory that has been freed");
        target.open_tail(true);
        if (item_bytes == 1 && allocation_near(to))
            fill(target.begin, value, bytes);
        else
            for (size_t at = 0; at < bytes; at += item_bytes) memcpy(target.begin + at, &value, item_bytes);
        target.open_tail(false);
    });
}

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
    return fill_items(to, value, 1, bytes, stream);
}
