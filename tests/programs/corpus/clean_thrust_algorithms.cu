// Thrust algorithms that work in place, pass on partial tiles, and look back between blocks.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/set_operations.h>
#include <thrust/unique.h>
#include <vector>

struct IsOdd {
    __device__ bool operator()(int value) const {
        return value % 2;
    }
};

int main() {
    const int n = 9001, run = 10, distinct = (n + run - 1) / run;
    std::vector<int> host(n);
    for (int i = 0; i < n; i++)
        host[i] = i / run;
    thrust::device_vector<int> keys(host.begin(), host.end()), ones(n, 1), labels(n), counts(n);
    auto ends = thrust::reduce_by_key(keys.begin(), keys.end(), ones.begin(), labels.begin(),
                                      counts.begin());
    bool ok = ends.first - labels.begin() == distinct && counts[5] == run;
    auto end = thrust::remove_if(keys.begin(), keys.end(), IsOdd());
    end = thrust::unique(keys.begin(), end);
    ok = ok && end - keys.begin() == (distinct + 1) / 2 && keys[7] == 14;
    end = thrust::set_intersection(keys.begin(), end, labels.begin(), ends.first, counts.begin());
    ok = ok && end - counts.begin() == (distinct + 1) / 2;
    puts(ok ? "ok" : "wrong");
    return !ok;
}
