#include "device/findings.h"

#include <algorithm>

#include "device/device.h"
#include "device/reports.h"

namespace gfxsim {
namespace {

constexpr std::size_t most_findings = 32;  // Of one launch.
constexpr std::chrono::seconds patience{1};

// Tests launch one kernel many times, and the symbolizer is slow to start.
std::map<Address, SourceStack> known_sources(const std::vector<Finding>& findings) {
    static std::map<std::pair<std::uint64_t, Address>, SourceStack> known;
    const auto key = [](Address pc) { return std::pair(device().block_at(pc)->serial, pc); };
    std::set<Address> unknown;
    std::map<Address, SourceStack> stacks;
    for (const Finding& finding : findings) {
        for (const Witness& witness : finding.witnesses) {
            const auto entry = known.find(key(witness.place.pc));
            entry == known.end() ? void(unknown.insert(witness.place.pc))
                                 : void(stacks[witness.place.pc] = entry->second);
        }
    }
    for (const auto& [pc, stack] : source_of(device().code(), unknown)) stacks[pc] = known[key(pc)] = stack;
    return stacks;
}

// Unrolled code has many instructions for one line.
std::string places_of(const Finding& finding, const std::map<Address, SourceStack>& stacks) {
    std::vector<std::string> places;
    for (const Witness& witness : finding.witnesses) {
        const SourceStack& stack = stacks.at(witness.place.pc);
        places.push_back(stack.empty() ? std::to_string(witness.place.pc) : describe(stack));
    }
    std::ranges::sort(places);
    return std::to_string(static_cast<int>(finding.kind)) + joined(places, " ");
}

std::optional<Finding> finding_of(const Fault& fault) {
    if (fault.kind != Fault::Kind::memory) return std::nullopt;
    const bool is_misaligned = fault.message.ends_with("not aligned");
    return Finding{is_misaligned ? Finding::Kind::misaligned : Finding::Kind::out_of_bounds,
                   {{fault.place, fault.lane, fault.message, fault.instruction}},
                   ""};
}

std::string site_of(const Witness& witness, const std::string& kernel, const SourceStack& stack) {
    const auto& [x, y, z] = witness.place.workgroup;
    const bool is_borrowed = !stack.empty() && stack.front().is_borrowed;
    return site_members(
               witness.action + (is_borrowed ? ", near this line (the compiler kept none for it)" : ""),
               stack) +
           ", \"kernel\": " + json_string(kernel) + ", \"instruction\": " + json_string(witness.instruction) +
           ", \"workgroup\": [" + joined({std::to_string(x), std::to_string(y), std::to_string(z)}, ", ") +
           "], \"wave\": " + std::to_string(witness.place.wave) +
           (witness.lane ? ", \"lane\": " + std::to_string(*witness.lane) : "");
}

}  // namespace

LaunchFindings::LaunchFindings(Sanitizer& sanitizer, const Launch& launch, Address packet)
    : check_(sanitizer.check_launch({launch.workgroups(0), launch.workgroups(1), launch.workgroups(2)},
                                    launch.kernel->static_lds_bytes + launch.dynamic_lds_bytes, packet)),
      launch_(launch),
      due_(Clock::now() + patience) {}

void LaunchFindings::report(const Progress& progress) {
    if (std::holds_alternative<Unfinished>(progress) && Clock::now() < due_) return;
    due_ = Clock::now() + patience;
    std::vector<Finding> findings = check_->take_findings();
    if (const Fault* fault = std::get_if<Fault>(&progress)) {
        if (std::optional<Finding> finding = finding_of(*fault)) findings.push_back(*finding);
    }
    if (findings.empty() || reported_.size() == most_findings) return;
    const std::map<Address, SourceStack> stacks = known_sources(findings);
    const std::string kernel = readable_name(launch_.kernel->name);
    for (Finding& finding : findings) {
        if (reported_.size() == most_findings || !reported_.insert(places_of(finding, stacks)).second)
            continue;
        if (reported_.size() == most_findings) {
            finding.advice += std::string(finding.advice.empty() ? "" : " ") +
                              "A launch reports no more than " + std::to_string(most_findings) +
                              " findings, and this is its last.";
        }
        std::vector<std::string> sites;
        for (const Witness& witness : finding.witnesses)
            sites.push_back(site_of(witness, kernel, stacks.at(witness.place.pc)));
        record_finding(finding.kind, sites, finding.advice);
    }
}

std::string site_members(const std::string& action, const SourceStack& stack) {
    std::vector<std::string> frames;
    for (const SourceFrame& frame : stack) {
        frames.push_back("{\"file\": " + json_string(frame.file) + ", \"line\": " +
                         std::to_string(frame.line) + ", \"function\": " + json_string(frame.function) + "}");
    }
    return "\"action\": " + json_string(action) + ", \"frames\": [" + joined(frames, ", ") + "]";
}

void record_finding(Finding::Kind kind, const std::vector<std::string>& sites, const std::string& advice,
                    const std::string& more_members) {
    constexpr const char* kinds[] = {"lds_race",     "global_race", "uninitialised", "out_of_bounds",
                                     "missing_wait", "leak",        "misaligned"};
    record_finding("{\"kind\": " + json_string(kinds[static_cast<int>(kind)]) + ", \"sites\": [{" +
                   joined(sites, "}, {") + "}], \"advice\": " + json_string(advice) + more_members + "}");
}

}  // namespace gfxsim
