#include "watched_access.h"

#include "engine/control.h"
#include "listing.h"

namespace gfxsim::sanitizer {
namespace {

using Update = WatchedAccess::Update;

Update update_named(std::string_view name) {
    if (mentions(name, "cmpswap cmpst")) return Update::compare_and_swap;
    if (mentions(name, "swap xchg")) return Update::exchange;
    return mentions(name, "_add _sub _or _xor") ? Update::sum : Update::other;
}

Scope scope_of(const Access& access, Family family) {
    const std::string_view text = access.site->text;
    if (access.kind == Access::Kind::atomic)
        return family >= Family::gfx12 && !access.is_coherent ? Scope::workgroup : Scope::device;
    if (family == Family::gfx10 && access.is_coherent && !mentions(text, "dlc")) return Scope::workgroup;
    return access.is_coherent ? Scope::device : scope_in(text, family);
}

bool is_atomic_in(const Encounter& encounter, const WatchedAccess& access) {
    const Scope needed = encounter.in_one_workgroup ? Scope::workgroup : Scope::device;
    // In LDS, the bits that steer caches only say that the pointer is volatile.
    const bool is_marked = access.scope >= needed && (access.is_atomic() || encounter.space == Space::global);
    if (!access.is_load()) return is_marked;
    return is_marked ? !access.starts_update() : encounter.in_one_workgroup && access.spins();
}

bool may_be_atomic_in(const Encounter& encounter, const WatchedAccess& access) {
    return access.is_store() && (encounter.space == Space::lds || access.stores_look_alike);
}

bool go_together(const Encounter& encounter, const WatchedAccess& one, const WatchedAccess& other) {
    if (one.seeds_swap && other.is_atomic()) return true;
    if (is_atomic_in(encounter, one) && is_atomic_in(encounter, other)) return true;
    if (!may_be_atomic_in(encounter, one)) return false;
    if (other.is_store()) return one.is_flag && may_be_atomic_in(encounter, other);
    if (!is_atomic_in(encounter, other)) return false;
    if (other.is_load()) return true;
    return !other.accumulates && (one.is_flag || other.update == Update::sum || other.spins());
}

}  // namespace

Scope scope_in(std::string_view text, Family family) {
    if (mentions(text, "sc1 SCOPE_DEV SCOPE_SYS")) return Scope::device;
    return mentions(text, family >= Family::gfx12 ? "SCOPE_SE" : "sc0") ? Scope::workgroup : Scope::none;
}

WatchedAccess::WatchedAccess(const Access& access, Translator& t, const Effects& effects)
    : Access(access),
      program(&t.program()),
      mode(t.mode()),
      scope(scope_of(access, t.family())),
      stores_look_alike(t.family() <= Family::gfx90a || t.family() == Family::gfx10 ||
                        t.family() == Family::gfx11),
      needs_write_back((t.family() == Family::gfx942 || t.family() == Family::gfx950) && is_store() &&
                       !is_coherent) {
    const std::string_view name = effects.parts[0].name;
    const RegisterRange moved = registers_at(data, (bytes + 3) / 4, t.wave_size());
    const auto written = std::ranges::find(effects.registers, true, &RegisterUse::written);
    if (written != effects.registers.end()) registers = result = RegisterRange(*written);
    if (is_atomic()) {
        operand = moved;
        update = update_named(name);
        accumulates = update == Update::other;
    } else if (moved.count && !mentions(name, "format")) {
        registers = moved;
    }
    keeps_other_half =
        mentions(name, "d16") && (is_store() || program->instruction_set().loads_keep_other_half());
    if (mentions(name, "d16_hi")) shift = 16;
    if (is_store() && shift) registers = {t.operand(segment != Segment::buffer).index, 1};
    sign_extends = mentions(name, "_i8 _i16 sbyte sshort");
}

std::string WatchedAccess::action(Location at) const {
    const std::string place = at.space == Space::global ? hexadecimal(at.address)
                                                        : (at.space == Space::lds ? "LDS" : "scratch") +
                                                              (" offset " + std::to_string(i32(at.address)));
    return (is_load()    ? "reads "
            : is_store() ? "writes "
                         : "atomically updates ") +
           std::to_string(bytes) + (bytes == 1 ? " byte at " : " bytes at ") + place;
}

bool WatchedAccess::spins() const {
    if (!spins_) spins_ = Listing(*program, mode, *site).polls();
    return *spins_;
}

bool WatchedAccess::starts_update() const {
    if (!starts_update_) starts_update_ = Listing(*program, mode, *site).stores_back();
    return *starts_update_;
}

bool Encounter::is_race() const {
    return !go_together(*this, *earlier, *later) && !go_together(*this, *later, *earlier);
}

}  // namespace gfxsim::sanitizer
