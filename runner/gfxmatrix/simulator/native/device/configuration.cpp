#include "device/configuration.h"

#include <cstdlib>
#include <map>
#include <sstream>

#include "device/reports.h"

namespace gfxsim {
namespace {

Family family_named(const std::string& name) {
    const std::map<std::string, Family> families{{"gfx908", Family::gfx908}, {"gfx90a", Family::gfx90a},
                                                 {"gfx942", Family::gfx942}, {"gfx950", Family::gfx950},
                                                 {"gfx10", Family::gfx10},   {"gfx11", Family::gfx11},
                                                 {"gfx12", Family::gfx12}};
    return families.at(name);
}

Configuration parse_configuration(const std::string& text) {
    std::map<std::string, std::string> values;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        const std::size_t equals = word.find('=');
        values[word.substr(0, equals)] = word.substr(equals + 1);
    }
    const auto number = [&](const char* key) {
        return static_cast<std::uint32_t>(std::stoul(values.at(key)));
    };
    Configuration result{};
    result.target.processor = values.at("processor");
    result.target.family = family_named(values.at("family"));
    result.target.has_sram_ecc = values.at("target_id").find("sramecc+") != std::string::npos;
    result.target.compute_units = number("compute_units");
    result.target.waves_per_compute_unit = number("waves_per_compute_unit");
    result.target.lds_bytes_per_compute_unit = number("lds_bytes");
    result.target.stack_bytes_per_lane = number("stack_bytes_per_lane");
    result.settings.seed = std::stoull(values.at("seed"));
    result.settings.host_threads = number("host_threads");
    result.settings.writes_host_code = !std::getenv("GFXMATRIX_SIMULATOR_NO_HOST_CODE");
    result.target_id = values.at("target_id");
    result.generic_target = values.at("generic_target");
    result.wave_size = number("wave_size");
    result.lds_bytes_per_workgroup = number("lds_bytes");
    result.threads_per_workgroup = number("threads_per_workgroup");
    result.scratch_bytes_per_lane = number("scratch_bytes_per_lane");
    result.l2_bytes = number("l2_bytes");
    result.memory_bytes = std::stoull(values.at("memory_bytes"));
    result.sanitizes = number("sanitize");
    return result;
}

}  // namespace

const Configuration& configuration() {
    static const Configuration parsed = [] {
        const char* text = std::getenv("GFXMATRIX_SIMULATED_DEVICE");
        try {
            return parse_configuration(text ? text : "");
        } catch (const std::logic_error&) {
            give_up(Problem::broken,
                    "GFXMATRIX_SIMULATED_DEVICE is unset or incomplete. Use `gfxmatrix simulate`.");
        }
    }();
    return parsed;
}

}  // namespace gfxsim
