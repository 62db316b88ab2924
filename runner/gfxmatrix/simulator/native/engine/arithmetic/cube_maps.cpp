// Where a direction meets a cube: the face, the two coordinates on it, and twice the distance to it.
#include "arithmetic.h"
#include "floats.h"

namespace gfxsim {
namespace {

struct CubePoint {
    f32 face, s, t, major;
};

CubePoint on_cube(f32 x, f32 y, f32 z) {
    if (std::abs(z) >= std::abs(x) && std::abs(z) >= std::abs(y)) {
        return {z < 0 ? 5.0f : 4.0f, z < 0 ? -x : x, -y, 2 * z};
    }
    if (std::abs(y) >= std::abs(x)) return {y < 0 ? 3.0f : 2.0f, x, y < 0 ? -z : z, 2 * y};
    return {x < 0 ? 1.0f : 0.0f, x < 0 ? z : -z, -y, 2 * x};
}

template <f32 CubePoint::* part>
constexpr auto cube = [](f32 x, f32 y, f32 z) { return on_cube(x, y, z).*part; };

}  // namespace

void define_cube_maps(InstructionSet& set) {
    set.vector("v_cubeid_f32", cube<&CubePoint::face>);
    set.vector("v_cubesc_f32", cube<&CubePoint::s>);
    set.vector("v_cubetc_f32", cube<&CubePoint::t>);
    set.vector("v_cubema_f32", cube<&CubePoint::major>);
}

}  // namespace gfxsim
