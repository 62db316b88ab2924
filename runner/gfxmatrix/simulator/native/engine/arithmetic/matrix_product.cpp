#include "matrix_product.h"

#include <charconv>

namespace gfxsim {
namespace {

constexpr unsigned most_values = MatrixProduct::most_elements * max_wave_size;

// Visits values in groups of a size that the compiler knows, so that it vectorises the visits.
template <class Visit>
GFXSIM_INLINE void for_each_value(std::size_t count, Visit visit) {
    for (std::size_t first = 0; first < count; first += simd::group) {
        for (std::size_t lane = 0; lane < simd::group; ++lane) visit(first + lane);
    }
}

template <class T>
void read_matrix(const Wave& wave, const ElementList& list, SignChange signs, bool flushes, T* values) {
    read_elements(wave, list, values);
    if constexpr (std::is_floating_point_v<T>) {
        if (!flushes && !signs.negates_even && !signs.negates_odd && !signs.absolute) return;
        const bool is_f16 = list.element.kind == Element::Kind::minifloat;
        const T smallest = !flushes ? 0 : is_f16 ? T(0x1p-14) : std::numeric_limits<T>::min();
        const BitsOf<T> cleared = signs.absolute ? Format<T>::sign : 0;
        for (unsigned index = 0; index < list.count; ++index, values += wave.size) {
            const BitsOf<T> flipped =
                (index % 2 ? signs.negates_odd : signs.negates_even) ? Format<T>::sign : 0;
            for_each_value(wave.size, [=](std::size_t at) {
                values[at] =
                    from_bits<T>((bits_of(flushed(values[at], bits_of(smallest))) & ~cleared) ^ flipped);
            });
        }
    }
}

template <class T>
void move_lanes_of_b(const MatrixProduct& product, T* b) {
    for (unsigned index = 0; index < product.b.count; ++index, b += max_wave_size) {
        T before[max_wave_size];
        std::memcpy(before, b, sizeof before);
        for (unsigned lane = 0; lane < max_wave_size; ++lane) {
            b[lane] = before[((lane & product.b_lane_mask) + product.b_lane_offset) % max_wave_size];
        }
    }
}

// AMD does not say how a float sum is rounded on its way. This one rounds after each product, in order.
template <class T, unsigned side>
void add_products(const MatrixProduct& product, std::size_t wave_size, const T* a, const T* b,
                  T* __restrict sums) {
    const std::size_t row_count = product.d.count * wave_size / side;
    for (std::size_t part = 0; part < product.parts; ++part) {
        for (std::size_t index = 0; index < product.a.count; ++index) {
            const std::size_t first = index * wave_size + part * product.part_distance;
            for (std::size_t row = 0; row < row_count; ++row) {
                const T factor = a[first + product.rows[row].a], *columns = b + first + product.rows[row].b;
                for (std::size_t column = 0; column < side; ++column) {
                    T& sum = sums[row * side + column];
                    if constexpr (std::is_integral_v<T>) {
                        sum += factor * columns[column];
                    } else {
                        sum = std::fma(factor, columns[column], sum);
                    }
                }
            }
        }
    }
}

template <class T>
struct MatrixStep {
    MatrixProduct product;

    void operator()(Wave& wave) const {
        alignas(64) T a[most_values], b[most_values], sums[most_values];
        read_matrix(wave, product.a, product.a_signs, product.flushes, a);
        read_matrix(wave, product.b, product.b_signs, product.flushes, b);
        read_matrix(wave, product.c, product.c_signs, product.flushes, sums);
        if (product.b_lane_mask != 63 || product.b_lane_offset != 0) move_lanes_of_b(product, b);

        const auto add = product.side == 4    ? add_products<T, 4>
                         : product.side == 16 ? add_products<T, 16>
                                              : add_products<T, 32>;
        const std::size_t count = product.d.count * wave.size;
        if constexpr (std::is_integral_v<T>) {
            // The products alone cannot overflow.
            alignas(64) T products[most_values];
            std::memset(products, 0, count * sizeof(T));
            add(product, wave.size, a, b, products);
            const i64 reach = product.saturates ? std::numeric_limits<T>::max() : i64(1) << 32;
            for_each_value(count, [&](std::size_t at) {
                sums[at] = T(bounded(i64(sums[at]) + products[at], ~reach, reach));
            });
        } else {
            add(product, wave.size, a, b, sums);
            const BitsOf<T> smallest = product.flushes ? Format<T>::smallest_normal : 0;
            for_each_value(count,
                           [&](std::size_t at) { sums[at] = flushed(or_invalid(sums[at]), smallest); });
        }
        write_elements(wave, product.d, sums, wave.all_lanes());
    }
};

unsigned take_number(std::string_view& text) {
    unsigned number = 0;
    text.remove_prefix(std::size_t(std::from_chars(text.begin(), text.end(), number).ptr - text.begin()));
    return number;
}

std::string_view take_word(std::string_view& text) {
    if (text.starts_with('_')) text.remove_prefix(1);
    const std::string_view word = text.substr(0, text.find('_'));
    text.remove_prefix(word.size());
    return word;
}

}  // namespace

MatrixShape MatrixShape::of(std::string_view mnemonic) {
    MatrixShape shape{};
    const std::size_t sizes = mnemonic.rfind('_', mnemonic.find('x')),
                      result = mnemonic.rfind('_', sizes - 1);
    std::string_view rest = mnemonic.substr(result);
    shape.result = take_word(rest);
    for (unsigned* size : {&shape.side, &shape.side, &shape.depth}) {
        rest.remove_prefix(1);
        *size = take_number(rest);
    }
    // A word that starts with a digit counts the blocks, which the operands show too, or is "1k".
    while (!rest.empty()) {
        const std::string_view word = take_word(rest);
        if (word.front() <= '9') continue;
        if (shape.a.empty()) shape.a = word;
        shape.b = word;
    }
    return shape;
}

void MatrixProduct::emit(Translator& t) {
    unsigned position = 0;
    d.rows = t.vector_destination(t.operand(position++));
    for (ElementList* list : {&a, &b, &c}) {
        const unsigned registers = list->element.registers(list->count) * (list->gap_bits ? 2 : 1);
        list->rows = t.spread_source(t.operand(position++), list->element.register_type(), registers);
    }
    if (d.element.is_integer()) return t.emit(MatrixStep<i32>{*this});
    if (d.element.bits == 64) return t.emit(MatrixStep<f64>{*this});
    t.emit(MatrixStep<f32>{*this});
}

}  // namespace gfxsim
