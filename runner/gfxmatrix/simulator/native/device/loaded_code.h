// The code objects on the device, and their instructions as the toolchain's disassembler prints them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "device/helper_process.h"
#include "loading/code_object.h"

namespace gfxsim {

class LoadedCode final : public Disassembler {
  public:
    const CodeObject& add(std::unique_ptr<CodeObject>);
    void remove(const CodeObject&);
    const CodeObject* holding(Address pc) const;

    std::vector<Disassembly> disassemble(Address pc, unsigned wave_size) override;

    // It starts by itself when needed. Starting it earlier hides the time that it takes to load LLVM.
    void start_decoder();
    void stop_decoder() { decoder_.reset(); }

  private:
    std::vector<std::unique_ptr<CodeObject>> objects_;
    std::optional<HelperProcess> decoder_;
};

// The path of the library that holds the simulator.
std::string own_library();

}  // namespace gfxsim
