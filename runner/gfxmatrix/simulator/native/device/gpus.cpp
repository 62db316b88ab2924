#include "device/gpus.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <sstream>
#include <vector>

#include "device/reports.h"

namespace gfxsim {
namespace {

std::string uuid_with(int serial) {
    char digits[17];
    std::snprintf(digits, sizeof digits, "%016x", serial);
    return digits;
}

int installed_gpus() {
    const char* text = std::getenv("GFXMATRIX_SIMULATOR_GPUS");
    for (int count = 1; count <= most_gpus; ++count) {
        if (!text || !*text || text == std::to_string(count)) return count;
    }
    give_up(Problem::broken,
            "GFXMATRIX_SIMULATOR_GPUS must be a number from 1 to " + std::to_string(most_gpus) + ".");
}

// A mask ends at its first entry that is neither a position nor a UUID among `serials`.
std::vector<int> masked(const std::vector<int>& serials, const char* mask) {
    std::vector<int> chosen;
    std::istringstream entries(mask);
    for (std::string entry; std::getline(entries, entry, ',');) {
        const auto named = std::ranges::find_if(serials, [&](const int& serial) {
            return entry == std::to_string(&serial - serials.data()) || entry == "GPU-" + uuid_with(serial);
        });
        if (named == serials.end()) break;
        if (std::ranges::count(chosen, *named) == 0) chosen.push_back(*named);
    }
    return chosen;
}

const std::vector<int>& visible_serials() {
    static const std::vector<int> visible = [] {
        std::vector<int> serials(installed_gpus());
        std::iota(serials.begin(), serials.end(), 1);
        if (const char* mask = std::getenv("ROCR_VISIBLE_DEVICES")) serials = masked(serials, mask);
        for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
            if (const char* mask = std::getenv(name); mask && *mask) return masked(serials, mask);
        }
        return serials;
    }();
    return visible;
}

}  // namespace

int gpu_count() { return static_cast<int>(visible_serials().size()); }
int serial_number(int gpu) { return visible_serials().at(gpu); }
std::string uuid_of(int gpu) { return uuid_with(serial_number(gpu)); }

int& current_gpu() {
    thread_local int current = 0;
    return current;
}

}  // namespace gfxsim
