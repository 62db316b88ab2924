#include "device/helper_process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace gfxsim {

HelperProcess::HelperProcess(std::vector<std::string> command, int shared_file) : owner_(getpid()) {
    int ends[2];
    if (command.empty() || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    socket_ = ends[0];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    if (shared_file >= 0) posix_spawn_file_actions_adddup2(&files, shared_file, 3);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    // In a group of its own, it outlives a Ctrl-C that the program handles.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    char* no_variables[] = {nullptr};
    if (posix_spawn(&pid_, arguments[0], &files, &attributes, arguments.data(), no_variables) != 0) pid_ = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
}

HelperProcess::~HelperProcess() {
    if (pid_ != 0 && getpid() == owner_) {
        shutdown(socket_, SHUT_RDWR);
        waitpid(pid_, nullptr, 0);
    }
    close(socket_);
}

void HelperProcess::send(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return;
        if (sent > 0) bytes.remove_prefix(sent);
    }
}

std::optional<std::string> HelperProcess::receive_line() {
    std::size_t end;
    while ((end = received_.find('\n', consumed_)) == std::string::npos) {
        received_.erase(0, std::exchange(consumed_, 0));
        char buffer[16384];
        const ssize_t count = recv(socket_, buffer, sizeof buffer, 0);
        if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
        if (count > 0) received_.append(buffer, count);
    }
    const std::size_t begin = std::exchange(consumed_, end + 1);
    return received_.substr(begin, end - begin);
}

}  // namespace gfxsim
