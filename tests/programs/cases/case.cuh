// Lets one program hold many cases: it runs the one that its argument names.
// A case with `// expect:` marks is faulty, and correct when built with -DFIXED.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#ifdef FIXED
constexpr bool fixed = true;
#else
constexpr bool fixed = false;
#endif

static const struct Case *last_case;
struct Case {
    const char *name;
    bool (*run)();
    const Case *previous;
    Case(const char *name, bool (*run)()) : name(name), run(run), previous(last_case) {
        last_case = this;
    }
};
#define CASE(name) static const Case name##_case(#name, name::run);

// Device memory that starts as a copy of some values, or unwritten.
template <class T> struct Buffer {
    T *data;
    size_t size;
    explicit Buffer(size_t count) : size(count) {
        cudaMalloc(&data, size * sizeof(T));
    }
    Buffer(size_t count, T value) : Buffer(count) {
        std::vector<T> values(count, value);
        cudaMemcpy(data, values.data(), size * sizeof(T), cudaMemcpyHostToDevice);
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() {
        cudaFree(data);
    }
    operator T *() const {
        return data;
    }
    T at(size_t index) const {
        T value{};
        cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDeviceToHost);
        return value;
    }
};

int main(int, char **argv) {
    const Case *chosen = last_case;
    while (strcmp(chosen->name, argv[1]))
        chosen = chosen->previous;
    bool is_right = chosen->run() && cudaDeviceSynchronize() == cudaSuccess;
    puts(is_right ? "ok" : "wrong");
    return !is_right;
}
