// Kernels that each lean on one part of the sanitizer. Run as `program NAME`; it prints "right" if all is.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

constexpr int threads = 256;

class Buffer {
  public:
    explicit Buffer(std::size_t count) : count_(count) { (void)hipMalloc(&data_, 4 * count); }
    explicit Buffer(const std::vector<int>& values) : Buffer(values.size()) {
        (void)hipMemcpy(data_, values.data(), 4 * count_, hipMemcpyHostToDevice);
    }
    Buffer(const Buffer&) = delete;
    ~Buffer() { (void)hipFree(data_); }

    operator int*() const { return data_; }
    int at(std::size_t index) const {
        int value = 0;
        (void)hipMemcpy(&value, data_ + index, 4, hipMemcpyDeviceToHost);
        return value;
    }

  private:
    int* data_ = nullptr;
    std::size_t count_;
};

std::vector<int> scrambled(unsigned count, unsigned limit) {
    std::vector<int> values(count);
    for (unsigned i = 0; i < count; ++i) values[i] = i * 2654435761u % limit;
    return values;
}

__device__ int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void add(const int* x, const int* y, int* sums) {
    sums[own_index()] = x[own_index()] + y[own_index()];
}

bool stream() {
    constexpr int count = 1 << 22;
    Buffer x(std::vector(count, 1)), y(std::vector(count, 2)), sums(count);
    for (int round = 0; round < 40; ++round) add<<<count / threads, threads>>>(x, y, sums);
    return sums.at(count - 1) == 3;
}

__global__ void multiply(const int* a, const int* b, int* c, int size) {
    __shared__ int left[16][16], right[16][16];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    int sum = 0;
    for (int first = 0; first < size; first += 16) {
        left[y][x] = a[row * size + first + x];
        right[y][x] = b[(first + y) * size + column];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * size + column] = sum;
}

bool tiles() {
    constexpr int size = 640;
    Buffer ones(std::vector(size * size, 1)), product(size * size);
    multiply<<<dim3(size / 16, size / 16), dim3(16, 16)>>>(ones, ones, product, size);
    return product.at(size * size - 1) == size;
}

__global__ void bitonic_sort(const int* keys, int* sorted) {
    __shared__ int tile[threads];
    const int own = threadIdx.x;
    tile[own] = keys[own_index()];
    __syncthreads();
    for (int run = 2; run <= threads; run *= 2) {
        for (int distance = run / 2; distance > 0; distance /= 2) {
            const int other = own ^ distance;
            if (other > own) {
                const int a = tile[own], b = tile[other];
                if ((a > b) == !(own & run)) tile[own] = b, tile[other] = a;
            }
            __syncthreads();
        }
    }
    sorted[own_index()] = tile[own];
}

bool sort() {
    constexpr int count = 1 << 21;
    const std::vector<int> values = scrambled(count, count);
    Buffer keys(values), sorted(count);
    bitonic_sort<<<count / threads, threads>>>(keys, sorted);
    return sorted.at(0) == *std::min_element(values.begin(), values.begin() + threads);
}

__global__ void sum_rows(const int* columns, const int* x, int* y, int length) {
    int sum = 0;
    for (int k = 0; k < length; ++k) sum += x[columns[k * gridDim.x * threads + own_index()]];
    y[own_index()] = sum;
}

bool gather() {
    constexpr int rows = 1 << 17, length = 16;
    Buffer columns(scrambled(rows * length, rows - 1)), x(std::vector(rows, 1)), y(rows);
    for (int round = 0; round < 30; ++round) sum_rows<<<rows / threads, threads>>>(columns, x, y, length);
    return y.at(rows - 1) == length;
}

__global__ void count_keys(const int* keys, int* bins) { atomicAdd(&bins[keys[own_index()]], 1); }

bool histogram() {
    constexpr int count = 1 << 21, bin_count = 1 << 12, rounds = 12;
    Buffer keys(scrambled(count, bin_count)), bins(std::vector(bin_count, 0));
    for (int round = 0; round < rounds; ++round) count_keys<<<count / threads, threads>>>(keys, bins);
    return bins.at(0) == rounds * count / bin_count;
}

__global__ void sum_in_last(const int* in, int* partial, int* ticket, int* total) {
    __shared__ int tile[threads];
    __shared__ bool is_last;
    const int own = threadIdx.x;
    tile[own] = in[own_index()];
    for (int half = threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (own < half) tile[own] += tile[own + half];
    }
    if (own == 0) {
        partial[blockIdx.x] = tile[0];
        __threadfence();
        is_last = atomicInc(reinterpret_cast<unsigned*>(ticket), gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    for (int block = own; is_last && block < gridDim.x; block += threads) atomicAdd(total, partial[block]);
}

bool tickets() {
    constexpr int count = 1 << 22, rounds = 4;
    Buffer in(std::vector(count, 1)), partial(count / threads), ticket(std::vector{0}), total(std::vector{0});
    for (int round = 0; round < rounds; ++round)
        sum_in_last<<<count / threads, threads>>>(in, partial, ticket, total);
    return total.at(0) == rounds * count;
}

__global__ void fill_pages(int* pages, std::size_t stride) { pages[blockIdx.x * stride + threadIdx.x] = 1; }

// `mib` MiB are written, a page at a time, all over an allocation of 32 GiB.
bool sparse(std::size_t mib) {
    const std::size_t count = std::size_t(8) << 30, pages = mib * 256;
    Buffer huge(count);
    fill_pages<<<pages, 1024>>>(huge, count / pages);
    return huge.at(count - count / pages) == 1;
}

__global__ void count_up(int* values, int rounds) {
    for (int round = 0; round < rounds; ++round) {
        values[threadIdx.x] += 1;
        __syncthreads();
    }
}

// One launch goes over the same 1 KiB many times.
bool again(int rounds) {
    Buffer values(std::vector(threads, 0));
    count_up<<<1, threads>>>(values, rounds);
    return values.at(0) == rounds;
}

int main(int count, char** arguments) {
    const std::map<std::string, bool (*)()> workloads{{"stream", stream},       {"tiles", tiles},
                                                      {"sort", sort},           {"gather", gather},
                                                      {"histogram", histogram}, {"tickets", tickets}};
    const std::string name = arguments[1];
    const int size = count > 2 ? std::stoi(arguments[2]) : 0;
    const bool is_right = name == "sparse"  ? sparse(size)
                          : name == "again" ? again(size)
                                            : workloads.at(name)();
    std::puts(is_right ? "right" : "wrong");
}
