#include "device/loaded_code.h"

#include <dlfcn.h>

#include "device/configuration.h"
#include "device/reports.h"

namespace gfxsim {

const CodeObject& LoadedCode::add(std::unique_ptr<CodeObject> object) {
    return *objects_.emplace_back(std::move(object));
}

void LoadedCode::remove(const CodeObject& object) {
    std::erase_if(objects_, [&](const auto& each) { return each.get() == &object; });
}

const CodeObject* LoadedCode::holding(Address pc) const {
    for (const auto& object : objects_) {
        if (object->instructions_from(pc).size() > 0) return object.get();
    }
    return nullptr;
}

void LoadedCode::start_decoder() {
    if (decoder_) return;
    const std::string library = own_library();
    std::vector<std::string> command = toolchain_loader();
    command.push_back(library.substr(0, library.rfind('/') + 1) + "gfxsim-decoder");
    command.push_back(disassembler_library());
    command.push_back(configuration().target.processor);
    decoder_.emplace(command);
}

std::vector<Disassembly> LoadedCode::disassemble(Address pc, unsigned wave_size) {
    std::vector<Disassembly> instructions;
    const CodeObject* object = holding(pc);
    if (!object) return instructions;
    const Bytes code = object->instructions_from(pc);
    start_decoder();
    decoder_->send(std::to_string(wave_size) + " " + std::to_string(code.size()) + "\n");
    decoder_->send(code.text());
    for (std::size_t done = 0; done < code.size(); done += instructions.back().bytes) {
        const std::string line = decoder_->receive_line().value_or("0 it ended without an answer");
        const auto bytes = static_cast<std::uint32_t>(std::strtoul(line.c_str(), nullptr, 10));
        std::string text = line.substr(line.find(' ') + 1);
        if (bytes == 0) {
            give_up(Problem::broken, "the disassembler in " + disassembler_library() + " failed: " + text);
        }
        instructions.push_back({bytes, std::move(text)});
    }
    return instructions;
}

std::string own_library() {
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(&own_library), &found);
    return found.dli_fname;
}

}  // namespace gfxsim
