#include "device/reports.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace gfxsim {
namespace {

constexpr int unavailable_exit_code = 3;
constexpr const char* reports_variable = "GFXMATRIX_SIMULATOR_REPORTS";

// Empty where nobody supervises the process.
std::string report_path(const std::string& name) {
    const char* folder = std::getenv(reports_variable);
    return folder ? std::string(folder) + "/" + name : "";
}

bool write_file(const std::string& path, int flags, const std::string& text) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644);
    if (file < 0) return false;
    const bool whole = write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size());
    close(file);
    return whole;
}

bool leads_to(int file, int port) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    return getpeername(file, reinterpret_cast<sockaddr*>(&peer), &size) == 0 && peer.sin_family == AF_INET &&
           peer.sin_addr.s_addr == htonl(INADDR_LOOPBACK) && ntohs(peer.sin_port) == port;
}

// GoogleTest streams its events to the supervisor. A line among them shows in which case a thing happened.
bool tell_follower(const std::string& line) {
    constexpr int most_files = 256;
    static std::atomic<int> stream = -1;
    const char* variable = std::getenv("GFXMATRIX_SIMULATOR_FOLLOWER");
    if (!variable) return false;
    const int port = std::atoi(variable);
    int file = stream;
    for (int next = 0; !leads_to(file, port); file = next++) {
        if (next == most_files) return false;
    }
    stream = file;
    return send(file, (line + "\n").data(), line.size() + 1, MSG_NOSIGNAL) > 0;
}

// A death test's child is meant to fault. Its errors go to a file.
bool is_heard() {
    struct stat status{};
    return fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

}  // namespace

bool is_supervised() { return std::getenv(reports_variable); }

void report(Problem problem, const std::string& message) {
    constexpr const char* kinds[] = {"fault", "no_code", "damaged", "unsupported", "broken"};
    write_file(report_path("problems.jsonl"), O_APPEND,
               "{\"kind\": " + json_string(kinds[static_cast<int>(problem)]) +
                   ", \"message\": " + json_string(message) + "}\n");
    if (is_heard()) tell_follower("gfxmatrix simulator: " + message.substr(0, message.find('\n')));
    std::fflush(stdout);
    std::fprintf(stderr, "gfxmatrix simulator: %s\n", message.c_str());
}

void give_up(Problem problem, const std::string& message) {
    report(problem,
           problem == Problem::unsupported ? message + "\nThis is no fault of the program." : message);
    _exit(unavailable_exit_code);
}

void unsupported(const std::string& what) { give_up(Problem::unsupported, "the simulator lacks " + what); }

void record_finding(const std::string& object) {
    if (!write_file(report_path("findings.jsonl"), O_APPEND, object + "\n"))
        give_up(Problem::broken, "the sanitizer cannot record this finding: " + object);
    tell_follower("gfxmatrix finding: " + object);
}

void record_allocation(const std::string& seconds) { tell_follower("gfxmatrix allocation: " + seconds); }

void record_last_kernel(const std::string& launch) {
    if (tell_follower("gfxmatrix launch: " + launch)) return;
    // Not truncated, so that there is no moment without a first line.
    if (const char* path = std::getenv("GFXMATRIX_LAST_KERNEL")) write_file(path, 0, launch + "\n");
}

void record_long_kernels(const std::vector<std::string>& objects) {
    const std::string path = report_path("waves-" + std::to_string(getpid()) + ".json");
    if (objects.empty()) {
        unlink(path.c_str());
    } else if (write_file(path + ".new", O_TRUNC, "[" + joined(objects, ", ") + "]\n")) {
        std::rename((path + ".new").c_str(), path.c_str());
    }
}

std::string json_string(std::string_view text) {
    std::string quoted = "\"";
    for (const unsigned char character : text) {
        if (character >= ' ' && character != '"' && character != '\\') {
            quoted += character;
            continue;
        }
        char escaped[8];
        std::snprintf(escaped, sizeof escaped, "\\u%04x", character);
        quoted += escaped;
    }
    return quoted + "\"";
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
    std::string text;
    for (const std::string& part : parts) {
        if (&part != parts.data()) text += separator;
        text += part;
    }
    return text;
}

}  // namespace gfxsim
