// The bundles that a program registers when it starts, and the modules that it loads itself.
#include "hip/modules.h"

#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "hip/streams.h"

namespace gfxsim {
namespace {

struct Module {
    const void* image = nullptr;
    // The program's own code is loaded for each device that uses it. What it loads itself serves all.
    std::map<int, const CodeObject*> code;
    std::optional<hipError_t> refusal;
    std::vector<std::pair<std::string, Address>> managed_variables;
};

// Registered when the program starts. A large library has a hundred thousand, so nothing is copied.
struct Symbol {
    Module* module;
    const char* name;
    const Kernel* kernel = nullptr;
};

using Modules = Handles<Module, hipModule_t, hipErrorInvalidHandle>;

auto& symbols() {
    static std::unordered_map<const void*, Symbol> all;
    return all;
}

// HIP is given no sizes. The end of the readable memory keeps a damaged image from leading to a crash.
Bytes readable_from(const void* image) {
    Address end = address_of(image);
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        char* rest = nullptr;
        const Address first = std::strtoull(line.c_str(), &rest, 16),
                      last = std::strtoull(rest + 1, &rest, 16);
        if (first <= end && end < last && rest[1] == 'r') end = last;
    }
    return {image, end - address_of(image)};
}

const CodeObject& load(Bytes image, const std::string& origin) {
    try {
        return device().load(image);
    } catch (const NoCode& error) {
        report(Problem::no_code, origin + " " + error.what());
        throw Refusal{hipErrorNoBinaryForGpu};
    } catch (const DamagedCode& error) {
        report(Problem::damaged, "the device code of " + origin + " is damaged: " + error.what());
        throw Refusal{hipErrorInvalidImage};
    } catch (const UnsupportedCode& error) {
        unsupported(std::string("support for ") + error.what() + ", which " + origin + " needs");
    }
}

const CodeObject& code_of(Module& module, int gpu = current_gpu()) {
    if (const auto found = module.code.find(module.image ? gpu : 0); found != module.code.end())
        return *found->second;
    if (module.refusal) throw Refusal{*module.refusal};
    if (!module.image) unsupported("support for device code that is kept outside its library");
    Dl_info file{};
    try {
        module.code[gpu] =
            &load(readable_from(module.image), dladdr(module.image, &file) ? file.dli_fname : "the program");
    } catch (const Refusal& refusal) {
        const bool older_wording = !HIP_SINCE(7, 0) && refusal.error == hipErrorNoBinaryForGpu;
        module.refusal = older_wording ? hipErrorInvalidDeviceFunction : refusal.error;
        throw Refusal{*module.refusal};
    }
    // On the device a managed variable is a pointer to the memory that the host also uses.
    for (const auto& [name, address] : module.managed_variables) {
        const Variable* pointer = module.code[gpu]->variable(name);
        if (pointer && pointer->bytes == sizeof address)
            std::memcpy(pointer_to(pointer->address), &address, sizeof address);
    }
    return *module.code[gpu];
}

void unload(hipModule_t handle) {
    Module& module = Modules::get(handle);
    if (!module.code.empty()) synchronize_all_devices();
    for (const auto& [gpu, code] : module.code) device().unload(*code);
    std::erase_if(symbols(), [&](const auto& each) { return each.second.module == &module; });
    Modules::remove(handle);
}

hipModule_t add_module(Bytes image, const std::string& origin) {
    const auto module = std::make_shared<Module>();
    module->code[0] = &load(image, origin);
    return Modules::add(module);
}

hipFunction_t function_handle(Module* module, const Kernel& kernel) {
    symbols()[&kernel] = {module, kernel.name.c_str(), &kernel};
    return reinterpret_cast<hipFunction_t>(const_cast<Kernel*>(&kernel));
}

void register_symbol(hipModule_t module, const void* address, const char* name) {
    const std::lock_guard guard(runtime_mutex());
    symbols().emplace(address, Symbol{&Modules::get(module), name});
}

}  // namespace

const Kernel& kernel_of(const void* function, int gpu) {
    const auto found = symbols().find(function);
    require(found != symbols().end(), hipErrorInvalidDeviceFunction);
    Symbol& symbol = found->second;
    const CodeObject& code = code_of(*symbol.module, gpu);
    if (!symbol.kernel || symbol.kernel->code_object != &code) symbol.kernel = code.kernel(symbol.name);
    require(symbol.kernel, hipErrorInvalidDeviceFunction);
    return *symbol.kernel;
}

Variable variable_of(const void* address) {
    const Block* block = device().block_at(address_of(address));
    if (block && block->kind == Allocation::Kind::managed && block->begin == address_of(address)) {
        return {block->begin, block->bytes};
    }
    const auto found = symbols().find(address);
    require(found != symbols().end(), hipErrorInvalidSymbol);
    const Variable* variable = code_of(*found->second.module).variable(found->second.name);
    require(variable, hipErrorInvalidSymbol);
    return *variable;
}

}  // namespace gfxsim

using namespace gfxsim;

// clang's generated code calls these. No header declares them.
extern "C" {

struct FatBinaryWrapper {
    std::uint32_t magic, version;
    const void* image;
};

hipModule_t __hipRegisterFatBinary(const FatBinaryWrapper* wrapper) {
    constexpr std::uint32_t hip_magic = 0x48495046;
    const std::lock_guard guard(runtime_mutex());
    const auto module = std::make_shared<Module>();
    if (wrapper->magic == hip_magic) module->image = wrapper->image;
    return Modules::add(module);
}

void __hipUnregisterFatBinary(hipModule_t module) {
    const std::lock_guard guard(runtime_mutex());
    if (Modules::all().contains(module)) unload(module);
}

void __hipRegisterFunction(hipModule_t module, const void* function, char*, const char* name) {
    register_symbol(module, function, name);
}

void __hipRegisterVar(hipModule_t module, void* variable, char*, const char* name) {
    register_symbol(module, variable, name);
}

// Only their use is lacking, and a library may declare them for kernels that never run.
void __hipRegisterTexture(hipModule_t module, void* variable, char*, const char* name) {
    register_symbol(module, variable, name);
}

void __hipRegisterSurface(hipModule_t module, void* variable, char*, const char* name) {
    register_symbol(module, variable, name);
}

void __hipRegisterManagedVar(hipModule_t module, void** pointer, const void* initial, const char* name,
                             size_t bytes) {
    const std::lock_guard guard(runtime_mutex());
    if (!*pointer)
        *pointer =
            std::memcpy(pointer_to(device().allocate(bytes, Allocation::Kind::managed)), initial, bytes);
    Modules::get(module).managed_variables.emplace_back(name, address_of(*pointer));
}

hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* symbol) {
    return api([&] {
        const Kernel& kernel = kernel_of(symbol);
        given(function) = function_handle(symbols().at(symbol).module, kernel);
    });
}

hipError_t hipModuleLoadFatBinary(hipModule_t* module, const void* image) {
    return hipModuleLoadData(module, image);
}

hipError_t hipModuleGetFunctionCount(unsigned* count, hipModule_t module) {
    return api([&] { given(count) = code_of(Modules::get(module)).kernels().size(); });
}

}  // extern "C"

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
    return api([&] {
        require(module && image);
        *module = add_module(readable_from(image), "a module");
    });
}

hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned, hipJitOption*, void**) {
    return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
    return api([&] {
        require(module && path);
        const std::ifstream file(path, std::ios::binary);
        require(file, hipErrorFileNotFound);
        std::ostringstream contents;
        contents << file.rdbuf();
        *module = add_module({contents.view().data(), contents.view().size()}, path);
    });
}

hipError_t hipModuleUnload(hipModule_t module) {
    return api([&] { unload(module); });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t handle, const char* name) {
    return api([&] {
        require(function && name);
        Module& module = Modules::get(handle);
        const Kernel* kernel = code_of(module).kernel(name);
        require(kernel, hipErrorNotFound);
        *function = function_handle(&module, *kernel);
    });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* pointer, size_t* bytes, hipModule_t module, const char* name) {
    return api([&] {
        require(name);
        const Variable* variable = code_of(Modules::get(module)).variable(name);
        require(variable, hipErrorNotFound);
        store_if_wanted(pointer, pointer_to(variable->address));
        store_if_wanted(bytes, variable->bytes);
    });
}

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
    return api([&] { given(pointer) = pointer_to(variable_of(symbol).address); });
}

hipError_t hipGetSymbolSize(size_t* bytes, const void* symbol) {
    return api([&] { given(bytes) = variable_of(symbol).bytes; });
}

const char* hipKernelNameRefByPtr(const void* function, hipStream_t) {
    const std::lock_guard guard(runtime_mutex());
    const auto found = symbols().find(function);
    return found == symbols().end() ? nullptr : found->second.name;
}

const char* hipKernelNameRef(const hipFunction_t function) {
    return hipKernelNameRefByPtr(function, nullptr);
}
