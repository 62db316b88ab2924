// gfxsim-decoder LIBRARY PROCESSOR: disassembles for the runtime, with a toolchain's LLVM or comgr.
//
// It is a process of its own because those libraries may need another C library than the program has.
// A request is a line "WAVE_SIZE LENGTH" and that many bytes. The reply is a line "BYTES TEXT" for each
// instruction, with "?" and the bytes for an unknown one. It ends when its input does.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace {

// Gives the text of the first instruction and returns its size, or 0 if there is none.
using Decode = std::function<std::size_t(std::string_view code, std::string& text)>;

[[noreturn]] void fail(const std::string& reason) {
    std::printf("0 %s\n", reason.c_str());
    std::fflush(stdout);
    _exit(1);
}

template <class Signature>
Signature* function(void* library, const char* name) {
    void* found = dlsym(library, name);
    if (!found) fail(dlerror());
    return reinterpret_cast<Signature*>(found);
}

Decode llvm_decoder(void* library, const std::string& processor, unsigned wave_size) {
    for (const char* part : {"TargetInfo", "TargetMC", "Disassembler"}) {
        function<void()>(library, (std::string("LLVMInitializeAMDGPU") + part).c_str())();
    }
    const auto create = function<void*(const char*, const char*, const char*, void*, int, void*, void*)>(
        library, "LLVMCreateDisasmCPUFeatures");
    const auto decode =
        function<std::size_t(void*, const char*, std::uint64_t, std::uint64_t, char*, std::size_t)>(
            library, "LLVMDisasmInstruction");
    const std::string features = "+wavefrontsize" + std::to_string(wave_size);
    void* context =
        create("amdgcn-amd-amdhsa", processor.c_str(), features.c_str(), nullptr, 0, nullptr, nullptr);
    if (!context) fail("LLVM does not know " + processor);
    return [=](std::string_view code, std::string& text) {
        char line[512] = "";
        const std::size_t size = decode(context, code.data(), code.size(), 0, line, sizeof line);
        text = line;
        return size;
    };
}

Decode comgr_decoder(void* library, const std::string& processor, unsigned wave_size) {
    // It takes no wave size, and would print half of each lane mask.
    if (wave_size == 64 && !processor.starts_with("gfx9"))
        fail("comgr cannot decode wave64 code for " + processor);
    struct Call {
        std::string_view code;
        std::string& text;
    };
    const auto read = +[](std::uint64_t from, char* to, std::uint64_t size, void* call) -> std::uint64_t {
        const std::string_view code = static_cast<Call*>(call)->code;
        return code.copy(to, size, std::min<std::size_t>(from, code.size()));
    };
    const auto print = +[](const char* text, void* call) { static_cast<Call*>(call)->text = text; };
    const auto annotate = +[](std::uint64_t, void*) {};
    const auto create =
        function<int(const char*, decltype(read), decltype(print), decltype(annotate), std::uint64_t*)>(
            library, "amd_comgr_create_disassembly_info");
    const auto decode = function<int(std::uint64_t, std::uint64_t, void*, std::uint64_t*)>(
        library, "amd_comgr_disassemble_instruction");
    std::uint64_t context = 0;
    if (create(("amdgcn-amd-amdhsa--" + processor).c_str(), read, print, annotate, &context) != 0) {
        fail("comgr does not know " + processor);
    }
    return [=](std::string_view code, std::string& text) {
        Call call{code, text};
        std::uint64_t size = 0;
        return decode(context, 0, &call, &size) == 0 ? size : 0;
    };
}

// gfx9's v_cmpx also writes any pair of registers, which rocBLAS uses. LLVM 21 decodes it only with exec
// there.
std::size_t decode_compare_into_registers(const Decode& decode, std::string_view code, std::string& text) {
    constexpr unsigned char vcc = 106, exec = 126;
    std::string with_exec(code.substr(0, 8));
    const unsigned char first = std::exchange(with_exec[0], exec);
    const std::size_t size = decode(with_exec, text), place = text.find("_e64 exec,");
    if (!size || first > vcc || text.find("v_cmpx_") == text.npos || place == text.npos) return 0;
    const std::string pair = "s[" + std::to_string(first) + ":" + std::to_string(first + 1) + "]";
    text.replace(text.find("exec", place), 4, first == vcc ? "vcc" : pair);
    return size;
}

void reply(const Decode& decode, std::string_view code) {
    for (std::string text; !code.empty();) {
        std::size_t size = decode(code, text);
        if (size == 0) size = decode_compare_into_registers(decode, code, text);
        if (size == 0 || size > code.size()) {
            size = std::min<std::size_t>(4, code.size());
            text = "?";
            for (const unsigned char byte : code.substr(0, size))
                text += {' ', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
        }
        std::ranges::replace(text, '\n', ' ');
        std::printf("%zu %s\n", size, text.c_str() + std::strspn(text.c_str(), " \t"));
        code.remove_prefix(size);
    }
    std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 3) fail("usage: gfxsim-decoder LIBRARY PROCESSOR");
    void* library = dlopen(arguments[1], RTLD_LAZY);
    if (!library) fail(dlerror());
    const bool is_comgr = dlsym(library, "amd_comgr_disassemble_instruction");
    std::map<unsigned, Decode> decoders;
    unsigned wave_size = 0;
    for (std::size_t length = 0; std::scanf("%u %zu%*c", &wave_size, &length) == 2;) {
        std::string code(length, '\0');
        if (std::fread(code.data(), 1, length, stdin) != length) break;
        Decode& decode = decoders[wave_size];
        if (!decode) {
            decode = is_comgr ? comgr_decoder(library, arguments[2], wave_size)
                              : llvm_decoder(library, arguments[2], wave_size);
        }
        reply(decode, code);
    }
    _exit(0);  // LLVM's destructors would only take time.
}
