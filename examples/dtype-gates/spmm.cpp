// C = A * B through rocSPARSE, with A (CSR) and B in the dtype that is named, and C in fp32.

#include <hip/hip_runtime_api.h>
#include <rocsparse/rocsparse.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call)                                        \
    if (const int status = call) {                         \
        std::printf("status %d from %s\n", status, #call); \
        std::exit(1);                                      \
    }

// By number, since older headers lack the names: the library must give the answer, not the compiler.
constexpr int f16_r = 150, f32_r = 151, bf16_r = 168;
constexpr int rows = 70, inner = 50, columns = 9;

struct BFloat16 {
    uint16_t bits;
    BFloat16(float value) : bits(__builtin_bit_cast(uint32_t, value) >> 16) {}
};

template <class Stored, class T>
void* to_device(const std::vector<T>& values) {
    const std::vector<Stored> stored(values.begin(), values.end());
    void* copy;
    CHECK(hipMalloc(&copy, stored.size() * sizeof(Stored)));
    CHECK(hipMemcpy(copy, stored.data(), stored.size() * sizeof(Stored), hipMemcpyHostToDevice));
    return copy;
}

template <class Value>
int multiply(int datatype) {
    // Small integers, so that every dtype gives the exact product.
    std::vector<int> offsets{0}, indices;
    std::vector<float> a, b(inner * columns), expected(rows * columns), c(rows * columns, -1);
    for (size_t i = 0; i < b.size(); ++i) b[i] = int(i % 13) - 6;
    for (int row = 0; row < rows; ++row) {
        for (int k = row % 3; k < inner; k += 1 + row % 7) {
            indices.push_back(k);
            a.push_back((row + k) % 9 - 4);
            for (int j = 0; j < columns; ++j) expected[row * columns + j] += a.back() * b[k * columns + j];
        }
        offsets.push_back(indices.size());
    }

    const auto type = rocsparse_datatype(datatype), f32 = rocsparse_datatype(f32_r);
    void* product = to_device<float>(c);
    rocsparse_handle handle;
    rocsparse_spmat_descr A;
    rocsparse_dnmat_descr B, C;
    CHECK(rocsparse_create_handle(&handle));
    CHECK(rocsparse_create_csr_descr(&A, rows, inner, a.size(), to_device<int>(offsets),
                                     to_device<int>(indices), to_device<Value>(a), rocsparse_indextype_i32,
                                     rocsparse_indextype_i32, rocsparse_index_base_zero, type));
    CHECK(rocsparse_create_dnmat_descr(&B, inner, columns, columns, to_device<Value>(b), type,
                                       rocsparse_order_row));
    CHECK(rocsparse_create_dnmat_descr(&C, rows, columns, columns, product, f32, rocsparse_order_row));

    const float alpha = 1, beta = 0;
    size_t bytes = 0;
    void* buffer = nullptr;
    for (auto stage :
         {rocsparse_spmm_stage_buffer_size, rocsparse_spmm_stage_preprocess, rocsparse_spmm_stage_compute}) {
        CHECK(rocsparse_spmm(handle, rocsparse_operation_none, rocsparse_operation_none, &alpha, A, B, &beta,
                             C, f32, rocsparse_spmm_alg_csr, stage, &bytes, buffer));
        if (!buffer) CHECK(hipMalloc(&buffer, bytes + 1));
    }
    CHECK(hipMemcpy(c.data(), product, c.size() * sizeof(float), hipMemcpyDeviceToHost));
    std::puts(c == expected ? "the product is exact" : "the product is wrong");
    return c != expected;
}

int main(int count, char** words) {
    const std::string dtype = count == 2 ? words[1] : "";
    if (dtype == "fp32") return multiply<float>(f32_r);
    if (dtype == "fp16") return multiply<_Float16>(f16_r);
    if (dtype == "bf16") return multiply<BFloat16>(bf16_r);
    std::puts("usage: spmm fp32|fp16|bf16");
    return 2;
}
