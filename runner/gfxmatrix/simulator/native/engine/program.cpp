#include "program.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include "host_code/compiler.h"
#include "observer.h"
#include "pages.h"

namespace gfxsim {
namespace {

// Bounds both the work spent on code that no wave reaches and, where the compiler makes no tail calls, the
// depth of the host's stack.
constexpr std::size_t longest_run = 256;
constexpr std::size_t no_entry = ~std::size_t(0);
constexpr std::size_t constant_pool_bytes = 1 << 30;

}  // namespace

struct Program::Function {
    std::vector<Site> sites;
    std::map<u32, std::vector<Entry>> entries_by_mode;
    std::vector<std::vector<u64>> runs;

    Address end() const { return sites.back().pc + sites.back().bytes; }
};

struct Program::Store {
    std::mutex mutex;
    std::map<Address, Function> functions;
    Pages constants{constant_pool_bytes};
    std::size_t constant_bytes = 0;
    std::unordered_map<std::string_view, Rows> constants_by_lanes;
    std::unordered_map<u64, Rows> uniform_constants;
    std::set<std::string> texts;
    std::unique_ptr<HostCompiler> host_compiler;
};

Program::Program(const InstructionSet& instruction_set, Disassembler& disassembler, const Settings& settings,
                 unsigned wave_size)
    : instruction_set_(instruction_set),
      disassembler_(disassembler),
      observer_(settings.observer),
      wants_host_compiler_(settings.writes_host_code),
      wave_size_(wave_size),
      store_(std::make_unique<Store>()) {}

Program::~Program() = default;

const Entry* Program::translate(Address pc, Mode mode) {
    const std::lock_guard lock(store_->mutex);
    Function* function = function_at(pc);
    if (!function) return nullptr;
    const auto site = std::ranges::lower_bound(function->sites, pc, {}, &Site::pc);
    if (site == function->sites.end() || site->pc != pc) return nullptr;

    std::vector<Entry>& entries = function->entries_by_mode[mode.bits];
    entries.resize(function->sites.size());
    const Entry* entry = &entries[site->position];
    if (!entry->step) translate_run(*function, entries, site->position, mode);
    recent(pc).store(entry, std::memory_order_release);
    return entry;
}

Program::Function* Program::function_at(Address pc) {
    auto& functions = store_->functions;
    const auto next = functions.upper_bound(pc);
    if (next != functions.begin() && pc < std::prev(next)->second.end()) return &std::prev(next)->second;

    std::vector<Disassembly> instructions = disassembler_.disassemble(pc, wave_size_);
    if (instructions.empty()) return nullptr;
    Function& function = functions[pc];
    function.sites.reserve(instructions.size());
    for (Disassembly& instruction : instructions) {
        if (next != functions.end() && pc >= next->first) break;
        function.sites.push_back(
            {pc, u32(function.sites.size()), instruction.bytes, std::move(instruction.text)});
        pc += instruction.bytes;
    }
    return &function;
}

void Program::translate_run(Function& function, std::span<Entry> entries, std::size_t first, Mode mode) {
    Translator translator(*this, mode);
    std::vector<std::size_t> starts;
    for (std::size_t position = first; !translator.run_ended_;) {
        const Site& site = function.sites[position++];
        starts.push_back(translator.steps_.size());
        translator.translate(site);
        if (observer_ && position > first + 1 && !observer_->allows_entry()) starts.back() = no_entry;
        const bool is_last =
            position == entries.size() || entries[position].step || starts.size() == longest_run;
        if (is_last && !translator.run_ended_) emit_link(translator, site.pc + site.bytes, u32(position));
    }
    std::vector<u64>& steps = function.runs.emplace_back(translator.steps_);
    compile_for_host(steps, translator.step_begins_);
    for (std::size_t index = 0; index < starts.size(); ++index) {
        if (starts[index] == no_entry) continue;
        entries[first + index] = {reinterpret_cast<const Step*>(&steps[starts[index]]),
                                  &function.sites[first + index], mode};
    }
}

void Program::compile_for_host(std::span<u64> steps, std::span<const u8> step_begins) {
    if (std::exchange(wants_host_compiler_, false)) store_->host_compiler = HostCompiler::create(*this);
    if (!store_->host_compiler) return;
    std::vector<Step*> each;
    for (std::size_t word = 0; word < steps.size(); ++word) {
        if (step_begins[word]) each.push_back(reinterpret_cast<Step*>(&steps[word]));
    }
    store_->host_compiler->compile(each);
}

void Program::forget(Address begin, Address end) {
    auto& functions = store_->functions;
    functions.erase(functions.lower_bound(begin), functions.lower_bound(end));
    for (auto& entry : recent_) entry = nullptr;
}

Rows Program::constant(std::span<const u32> lanes) {
    const std::string_view bytes(reinterpret_cast<const char*>(lanes.data()), lanes.size_bytes());
    if (const auto known = store_->constants_by_lanes.find(bytes);
        known != store_->constants_by_lanes.end()) {
        return known->second;
    }
    if (store_->constant_bytes + bytes.size() > constant_pool_bytes)
        throw Unsupported("room for more constants");
    store_->constant_bytes += bytes.size();
    char* copy =
        reinterpret_cast<char*>(store_->constants.data()) + constant_pool_bytes - store_->constant_bytes;
    bytes.copy(copy, bytes.size());
    return store_->constants_by_lanes[{copy, bytes.size()}] = Rows{-i32(store_->constant_bytes)};
}

Rows Program::uniform_constant(u64 bits) {
    Rows& rows = store_->uniform_constants[bits];
    if (!rows.is_constant()) {
        std::vector<u32> lanes(wave_size_, u32(bits));
        lanes.resize(2 * wave_size_, u32(bits >> 32));
        rows = constant(lanes);
    }
    return rows;
}

const std::string* Program::keep(std::string text) { return &*store_->texts.insert(std::move(text)).first; }

const std::byte* Program::constants_end() const { return store_->constants.data() + constant_pool_bytes; }

}  // namespace gfxsim
