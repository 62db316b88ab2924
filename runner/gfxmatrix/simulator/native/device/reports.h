// What a simulated process leaves for its supervisor, in files that outlive it. reports.py reads them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gfxsim {

enum class Problem {
    fault,        // A kernel's.
    no_code,      // The program holds no code for the device.
    damaged,      // A code object is.
    unsupported,  // The simulator lacks something.
    broken,       // The simulator cannot work here.
};

// Whether anybody will read the files.
bool is_supervised();

// Tells the user and the supervisor.
void report(Problem, const std::string& message);

// Reports and ends the process, so that the program cannot go on to a wrong answer.
[[noreturn]] void give_up(Problem, const std::string& message);

// `what` completes "the simulator lacks".
[[noreturn]] void unsupported(const std::string& what);

// A line of JSON, as contract/findings.py reads it.
void record_finding(const std::string& object);

// So that a leak, which is found at the exit, can be charged to the case that made it.
void record_allocation(const std::string& seconds);

void record_last_kernel(const std::string& launch);

// One JSON object for each kernel that has been running for a while. None removes the file.
void record_long_kernels(const std::vector<std::string>& objects);

std::string json_string(std::string_view);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace gfxsim
