#include "compiler.h"

#include "../pages.h"
#include "recipes.h"

namespace gfxsim {
namespace {

#if defined(GFXSIM_AVX512)
constexpr bool host_has_avx512 = true;
#else
constexpr bool host_has_avx512 = false;
#endif

// Code is never taken back. Once this is used up, new steps keep their handlers.
constexpr std::size_t code_bytes = 512 << 20;
constexpr std::size_t most_bytes_of_a_step = 2048;

class Avx512Compiler final : public HostCompiler {
  public:
    explicit Avx512Compiler(Program& program)
        : pages_(2 * code_bytes, 0, PROT_READ | PROT_WRITE | PROT_EXEC),
          recipes_(program.instruction_set()),
          writer_(program, pages_.data(), pages_.data() + code_bytes) {}

    void compile(std::span<Step* const> steps) override {
        const std::size_t used =
            std::max(writer_.code.here(), writer_.aside.here() - code_bytes) - pages_.data();
        if (used + steps.size() * most_bytes_of_a_step > code_bytes) return;
        for (Step* step : steps) {
            if (const Recipes::Recipe* recipe = recipes_.find(step->run)) {
                step->run = writer_.begin(*step);
                (*recipe)(writer_, step);
            } else {
                writer_.leave_for(*step);  // A run's last step is always one of these.
            }
        }
    }

  private:
    Pages pages_;
    Recipes recipes_;
    CodeWriter writer_;
};

}  // namespace

std::unique_ptr<HostCompiler> HostCompiler::create(Program& program) try {
    return host_has_avx512 ? std::make_unique<Avx512Compiler>(program) : nullptr;
} catch (const std::bad_alloc&) {
    return nullptr;
}

}  // namespace gfxsim
