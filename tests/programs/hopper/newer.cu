// What sm_100 adds to Hopper's asynchronous instructions.
#include "../../../bench/hopper.cuh"
#include "../cases/case.cuh"

namespace masked_store {
__global__ void fill(char *out, unsigned short mask) {
    __shared__ alignas(16) char bytes[16];
    for (int i = 0; i < 16; i++)
        bytes[i] = i + 1;
    fence_proxy();
    // clang-format off
    PTX("cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%0], [%1], 16, %2; cp.async.bulk.commit_group;" :: "l"(out), SHARED(bytes), "h"(mask)); // expect: out-of-bounds
    // clang-format on
    wait_for_stores();
}
bool run() {
    Buffer<char> out(11, 0);
    fill<<<1, 1>>>(out, fixed ? 0x70e : 0xf0e);
    return !out.at(0) && out.at(3) == 4 && !out.at(4) && out.at(10) == 11;
}
} // namespace masked_store
CASE(masked_store)

namespace blocks_take_over_others {
__global__ void count(int *visits, int *taken) {
    __shared__ alignas(16) int answer[4];
    __shared__ Barrier full;
    init(&full, 1);
    for (int block = blockIdx.x, round = 0, goes_on = 1; goes_on; round++) {
        visits[block]++;
        expect(&full, sizeof answer);
        // clang-format off
        PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];" :: SHARED(answer), SHARED(&full));
        wait(&full, round & 1);
        PTX("{ .reg .b128 q; .reg .pred p; ld.shared.b128 q, [%2]; "
            "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, q; selp.b32 %0, 1, 0, p; "
            "@p clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%1, _, _, _}, q; }"
            : "=r"(goes_on), "+r"(block) : SHARED(answer));
        // clang-format on
        fence_proxy();
        atomicAdd(taken, goes_on);
    }
}
bool run() {
    Buffer<int> visits(50, 0), taken(1, 0);
    count<<<50, 1>>>(visits, taken);
    bool is_once = true;
    for (int block = 0; block < 50; block++)
        is_once &= visits.at(block) == 1;
    return is_once && taken.at(0) > 0;
}
} // namespace blocks_take_over_others
CASE(blocks_take_over_others)
