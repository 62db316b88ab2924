#include "device/printing.h"

#include <bit>
#include <cstdio>

#include "device/device.h"

namespace gfxsim {
namespace {

constexpr std::uint32_t print_buffer_bytes = 64 << 20;

struct PrintBufferHeader {
    std::uint32_t used, capacity;
};

// Each takes a multiple of eight bytes, and strings stand in line.
class PrintArguments {
  public:
    explicit PrintArguments(Bytes bytes) : bytes_(bytes) {}

    std::uint64_t word() {
        return bytes_.read<std::uint64_t>(std::exchange(position_, position_ + 8), "printf");
    }

    std::string text() {
        const std::string_view found = bytes_.c_string(position_, "printf");
        position_ += round_up(found.size() + 1, 8);
        return std::string(found);
    }

  private:
    Bytes bytes_;
    std::uint64_t position_ = 0;
};

template <class Value>
std::string formatted(const std::string& specifier, Value value) {
    std::string text(std::max(0, std::snprintf(nullptr, 0, specifier.c_str(), value)), '\0');
    std::snprintf(text.data(), text.size() + 1, specifier.c_str(), value);
    return text;
}

// `specifier` runs from the % to the conversion's letter.
std::string convert(std::string_view specifier, PrintArguments& arguments) {
    const char conversion = specifier.back();
    if (conversion == '%') return "%";
    std::string plain;  // Without stars and lengths.
    std::string length;
    for (const char letter : specifier.substr(0, specifier.size() - 1)) {
        if (std::strchr("hljztL", letter)) {
            length += letter;
        } else if (letter != '*') {
            plain += letter;
        } else if (const int number = static_cast<int>(arguments.word()); number < 0 && plain.back() == '.') {
            plain.pop_back();
        } else {
            plain += std::to_string(number);
        }
    }
    if (conversion == 's') return formatted(plain + 's', arguments.text().c_str());
    if (!std::strchr("diouxXcpfFeEgGaA", conversion)) return std::string(specifier);
    const std::uint64_t word = arguments.word();
    if (conversion == 'p') return formatted(plain + 'p', pointer_to(word));
    if (conversion == 'c') return formatted(plain + 'c', static_cast<int>(word));
    if (std::strchr("fFeEgGaA", conversion))
        return formatted(plain + conversion, std::bit_cast<double>(word));
    if (length.empty() || length[0] == 'h')
        return formatted(plain + length + conversion, static_cast<int>(word));
    return formatted(plain + "ll" + conversion, static_cast<long long>(word));
}

int print(bool to_stderr, std::string_view format, PrintArguments& arguments) {
    std::string text;
    try {
        for (std::size_t percent; (percent = format.find('%')) != format.npos;) {
            const std::size_t last = format.find_first_not_of("-+ #0123456789.*hljztL", percent + 1);
            if (last == format.npos) break;
            text += format.substr(0, percent);
            text += convert(format.substr(percent, last + 1 - percent), arguments);
            format.remove_prefix(last + 1);
        }
        text += format;
    } catch (const DamagedCode&) {
        // With too few arguments, HIP too prints as far as they go.
    }
    std::FILE* stream = to_stderr ? stderr : stdout;
    std::fwrite(text.data(), 1, text.size(), stream);
    std::fflush(stream);
    return static_cast<int>(text.size());
}

// The metadata lists constant formats as "0:0:HASH,FORMAT".
std::string format_with_hash(const std::vector<std::string>& formats, std::uint64_t hash) {
    for (const std::string& entry : formats) {
        if (entry.starts_with("0:0:") && std::strtoull(entry.c_str() + 4, nullptr, 16) == hash) {
            return entry.substr(entry.find(',') + 1);
        }
    }
    throw DamagedCode("printf names a format that its code object lacks");
}

}  // namespace

int print_message(Bytes message) {
    PrintArguments arguments(message);
    const bool to_stderr = arguments.word() & 1;
    return print(to_stderr, arguments.text(), arguments);
}

PrintBuffer::PrintBuffer()
    : address_(device().allocate(sizeof(PrintBufferHeader) + print_buffer_bytes, Allocation::Kind::runtime)) {
    pointer_to<PrintBufferHeader>(address_)->capacity = print_buffer_bytes;
}

PrintBuffer::~PrintBuffer() { device().release(address_); }

void PrintBuffer::print(const std::vector<std::string>& formats) const {
    const auto* header = pointer_to<PrintBufferHeader>(address_);
    Bytes calls(header + 1, std::min(header->used, print_buffer_bytes));
    while (calls.size() > 0) {
        const auto control = calls.read<std::uint32_t>(0, "printf");
        const bool to_stderr = control & 1, constant_format = control & 2;
        const std::uint32_t size = control >> 2;
        PrintArguments arguments(calls.part(0, size, "printf").from(sizeof control, "printf"));
        const std::string format =
            constant_format ? format_with_hash(formats, arguments.word()) : arguments.text();
        gfxsim::print(to_stderr, format, arguments);
        calls = calls.from(size, "printf");
    }
}

}  // namespace gfxsim
