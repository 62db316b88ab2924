#include "device/wave_watch.h"

#include <algorithm>

#include "device/device.h"
#include "device/reports.h"

namespace gfxsim {
namespace {

constexpr std::size_t most_places = 4;
constexpr Clock::duration longest_interval = std::chrono::seconds(4);

// Several streams may each have a long kernel. Empty text withdraws one.
void publish(const WaveWatch* watch, std::string json) {
    static std::map<const WaveWatch*, std::string> published;
    if (!json.empty()) {
        published[watch] = std::move(json);
    } else if (published.erase(watch) == 0) {
        return;
    }
    std::vector<std::string> objects;
    for (const auto& [each, object] : published) objects.push_back(object);
    record_long_kernels(objects);
}

std::string counted(std::size_t waves) { return std::to_string(waves) + (waves == 1 ? " wave " : " waves "); }

}  // namespace

WaveWatch::~WaveWatch() { publish(this, ""); }

void WaveWatch::look_if_due(const Launch& launch, const Execution& execution) {
    const Clock::duration age = Clock::now() - started_;
    if (age < next_look_ || !is_supervised()) return;
    next_look_ = age + std::min(age, longest_interval);
    const std::vector<WaveStatus> waves = execution.resident_waves();
    if (!seen_before_.empty()) {
        std::vector<std::string> places = places_of(waves);
        for (std::string& place : places) place = json_string(place);
        publish(this, "{\"launch\": " + json_string(describe(launch)) +
                          ", \"seconds\": " + std::to_string(age / std::chrono::milliseconds(1)) +
                          "e-3, \"waves\": [" + joined(places, ", ") + "]}");
    }
    seen_before_.clear();
    for (const WaveStatus& wave : waves) seen_before_.emplace(wave.place.workgroup, wave.place.wave);
}

const char* WaveWatch::activity_of(const WaveStatus& wave) const {
    if (wave.activity == WaveStatus::Activity::at_barrier) return "waiting at a barrier";
    if (wave.activity == WaveStatus::Activity::sleeping) return "looping with sleeps";
    // No code is so long that a wave could run from one look to the next without a loop.
    return seen_before_.contains({wave.place.workgroup, wave.place.wave}) ? "looping" : "running";
}

std::vector<std::string> WaveWatch::places_of(const std::vector<WaveStatus>& waves) {
    std::set<Address> unknown;
    for (const WaveStatus& wave : waves) {
        if (!sources_.contains(wave.place.pc)) unknown.insert(wave.place.pc);
    }
    sources_.merge(source_of(device().code(), unknown));

    struct Group {
        const WaveStatus* first;
        std::size_t count;
    };
    std::vector<Group> groups;
    std::map<std::pair<std::string_view, SourceStack>, std::size_t> indices;
    for (const WaveStatus& wave : waves) {
        const auto [found, is_new] =
            indices.try_emplace({activity_of(wave), sources_.at(wave.place.pc)}, groups.size());
        if (is_new) groups.push_back({&wave, 0});
        ++groups[found->second].count;
    }
    std::ranges::stable_sort(groups, std::greater(), &Group::count);

    // The one wave that loops may be why thousands wait, so every activity is shown.
    std::vector<std::string> places;
    std::set<std::string_view> shown;
    std::size_t elsewhere = 0;
    for (const auto& [first, count] : groups) {
        if (!shown.insert(activity_of(*first)).second && places.size() >= most_places) {
            elsewhere += count;
            continue;
        }
        places.push_back(counted(count) + activity_of(*first) + (count > 1 ? ", such as" : ":") + " wave " +
                         std::to_string(first->place.wave) + " of workgroup " +
                         describe(first->place.workgroup) + describe(sources_.at(first->place.pc)));
    }
    if (elsewhere > 0) places.push_back(counted(elsewhere) + "at other lines");
    return places;
}

}  // namespace gfxsim
