#include "device/host_calls.h"

#include <algorithm>

#include "device/device.h"
#include "device/printing.h"
#include "device/reports.h"

namespace gfxsim {
namespace {

// The device library assumes a free packet for every resident wave.
constexpr std::uint64_t packet_count = 1 << 16;
constexpr std::uint64_t heap_table_bytes = 256 << 10;
constexpr std::uint64_t heap_slab_alignment = 2 << 20;

enum class Service : std::uint32_t { print = 2, memory = 3 };
using Slot = std::array<std::uint64_t, 8>;  // One lane's request, and then its answer.

// The layout is the device library's. Packets form two stacks, whose links carry a tag above the index.
struct HostCallBuffer {
    struct Header {
        std::uint64_t next, active_lanes;
        Service service;
        std::uint32_t waiting;
    };
    struct Signal {  // amd_signal_t
        std::uint64_t kind, value;
        Address mailbox;
        std::uint64_t rest[5];
    };

    Address headers_address, payloads_address, doorbell_address;
    std::uint64_t free_stack, ready_stack, index_mask;
    std::uint64_t mailbox;
    alignas(64) Signal doorbell;
    Header headers[packet_count];
    Slot payloads[packet_count][64];
};

HostCallBuffer* shared_buffer = nullptr;

// A message comes in parts. The first word of each has its flags, its length and the message's number.
void receive_print_part(Slot& slot) {
    static std::map<std::uint64_t, std::string> messages;
    static std::uint64_t last_number = 0;
    const bool begins = slot[0] & 1, ends = slot[0] & 2;
    const std::uint64_t words = slot[0] >> 5 & 7, number = begins ? ++last_number : slot[0] >> 8;
    std::string& message = messages[number];
    message.append(reinterpret_cast<const char*>(&slot[1]), words * sizeof slot[1]);
    slot[0] = number << 8 | (slot[0] & 0xfe);
    if (!ends) return;
    slot[0] = print_message({message.data(), message.size()});
    messages.erase(number);
}

// An address gives memory back, and a size asks for it.
void serve_memory(Slot& slot) {
    if (slot[0] != 0) {
        const Block* block = device().block_at(slot[0]);
        if (block && block->kind == Allocation::Kind::device) device().release(slot[0]);
        return;
    }
    try {
        slot[0] = device().allocate(slot[1], Allocation::Kind::device, heap_slab_alignment);
    } catch (const std::bad_alloc&) {
        slot[0] = 0;
    }
}

void serve(Service service, Slot& slot) {
    if (service == Service::print) return receive_print_part(slot);
    if (service == Service::memory) return serve_memory(slot);
    unsupported("the host call service " + std::to_string(static_cast<std::uint32_t>(service)));
}

}  // namespace

Address host_call_buffer() {
    if (shared_buffer) return address_of(shared_buffer);
    shared_buffer =
        pointer_to<HostCallBuffer>(device().allocate(sizeof(HostCallBuffer), Allocation::Kind::runtime));
    HostCallBuffer& buffer = *shared_buffer;
    buffer.headers_address = address_of(buffer.headers);
    buffer.payloads_address = address_of(buffer.payloads);
    buffer.doorbell_address = address_of(&buffer.doorbell);
    buffer.doorbell.mailbox =
        address_of(&buffer.mailbox);  // With a mailbox, a wave also interrupts the host.
    buffer.index_mask = packet_count - 1;
    buffer.free_stack = 1;  // A link of 0 ends a stack.
    for (std::uint64_t index = 1; index + 1 < packet_count; ++index) buffer.headers[index].next = index + 1;
    return address_of(shared_buffer);
}

// malloc's tables start as zeros, and it asks the host for all the memory that it hands out.
Address device_heap() {
    static const Address tables = device().allocate(heap_table_bytes, Allocation::Kind::runtime);
    return tables;
}

void serve_host_calls() {
    if (!shared_buffer) return;
    HostCallBuffer& buffer = *shared_buffer;
    std::vector<std::uint64_t> ready;
    for (std::uint64_t link = std::exchange(buffer.ready_stack, 0); link != 0;
         link = buffer.headers[ready.back()].next) {
        if (ready.size() == packet_count) throw DamagedCode("the host call buffer was overwritten");
        ready.push_back(link % packet_count);
    }
    std::ranges::reverse(ready);
    for (const std::uint64_t index : ready) {
        HostCallBuffer::Header& header = buffer.headers[index];
        for (unsigned lane = 0; lane < 64; ++lane) {
            if (header.active_lanes >> lane & 1) serve(header.service, buffer.payloads[index][lane]);
        }
        header.waiting = 0;
    }
}

}  // namespace gfxsim
