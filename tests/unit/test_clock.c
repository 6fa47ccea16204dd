#include "check/race/order/clock.h"
#include "unit.h"

enum { CLOCKS = 6, BLOCKS = 9, WARPS = 3, THREADS = WARPS * WARP_SIZE, BLOCK_SPACING = 1021 };

static bool covers(const struct clock *clock, uint32_t block, uint32_t thread, uint32_t time) {
    return clock_covers(
        clock, (struct clock_point){block, thread / WARP_SIZE, 1U << thread % WARP_SIZE, time},
        EFFORT_FULL);
}

static uint32_t number_of(uint32_t block) {
    return 1 + block * BLOCK_SPACING;
}

static uint32_t draw(uint32_t bound) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(seed >> 33) % bound;
}

struct pair {
    struct clock *shared;
    uint32_t plain[BLOCKS][THREADS];
};

static void add_entry(struct pair *pair, uint32_t latest) {
    uint32_t block = draw(BLOCKS), warp = draw(WARPS + 1), times[WARP_SIZE];
    EACH_LANE(lane)
        times[lane] = draw(latest);
    for (uint32_t thread = 0; thread < THREADS; thread++)
        if (warp == WARPS || thread / WARP_SIZE == warp)
            pair->plain[block][thread] =
                MAX(pair->plain[block][thread], times[warp == WARPS ? 0 : thread % WARP_SIZE]);
    clock_absorb(&pair->shared, warp == WARPS ? clock_for_block(number_of(block), times[0])
                                              : clock_for_warp(number_of(block), warp, times));
}

TEST(tries_agree_with_plain_arrays) {
    static struct pair pairs[CLOCKS];
    for (uint32_t step = 1; step < 2000; step++) {
        struct pair *pair = &pairs[draw(CLOCKS)], *other = &pairs[draw(CLOCKS)];
        if (!draw(5)) {
            clock_clear(&pair->shared);
            memset(pair->plain, 0, sizeof pair->plain);
        }
        add_entry(other, step);
        clock_join(&pair->shared, other->shared);
        for (uint32_t block = 0; block < BLOCKS; block++) {
            for (uint32_t thread = 0; thread < THREADS; thread++) {
                uint32_t time = pair->plain[block][thread] =
                    MAX(pair->plain[block][thread], other->plain[block][thread]);
                assert_false(covers(pair->shared, number_of(block), thread, time));
                assert_true(!time || covers(pair->shared, number_of(block), thread, time - 1));
            }
        }
    }
    for (size_t i = 0; i < CLOCKS; i++)
        clock_clear(&pairs[i].shared);
}

TEST(tickets_and_nested_clocks_join_part_by_part) {
    struct clock *clock = clock_for_ticket(3, 1, 40, 0x0f), *inner = clock_for_block(5, 7);
    clock_absorb(&clock, clock_for_ticket(3, 1, 40, 0x30));
    clock_absorb(&clock, clock_nested(1, inner));
    assert_true(clock_covers(clock, (struct clock_point){3, 1, 0x3f, 40, true}, EFFORT_FULL));
    assert_false(clock_covers(clock, (struct clock_point){3, 1, 0x40, 40, true}, EFFORT_FULL));
    assert_false(clock_covers(clock, (struct clock_point){3, 1, 1, 41, true}, EFFORT_FULL));
    assert_true(covers(clock_inner(clock, 1), 5, 0, 6));
    assert_false(covers(clock, 5, 0, 6));
    assert_null(clock_inner(clock, 2));
    clock_clear(&clock);
    clock_clear(&inner);
}

// So many blocks, learnt of at random, that joins are put off.
TEST(large_clocks_agree_with_plain_arrays) {
    enum { MANY = 2048, UPPER = 1024, HOLDERS = 64 };
    static bool known[HOLDERS][MANY];
    struct clock *clocks[HOLDERS] = {0};
    for (uint32_t step = 0; step < 6000; step++) {
        uint32_t to = draw(HOLDERS), from = draw(HOLDERS), block = 1 + draw(MANY - 1);
        bool takes_part = !draw(4);
        clock_absorb(&clocks[from], clock_for_block(block, 1));
        known[from][block] = true;
        if (takes_part)
            clock_absorb(&clocks[to], clock_upper_part(clocks[from], UPPER));
        else if (step > 4000 || from % 8 == to % 8)
            clock_join(&clocks[to], clocks[from]);
        for (uint32_t i = takes_part ? UPPER : 0; i < MANY; i++)
            known[to][i] |= known[from][i] && (takes_part || step > 4000 || from % 8 == to % 8);
        for (uint32_t i = 1; i < MANY; i += 1 + draw(64)) {
            struct clock_point at = {i, 0, 1};
            assert_true(known[to][i] || !clock_covers(clocks[to], at, EFFORT_SOME));
            assert_true(step % 200 || known[to][i] == clock_covers(clocks[to], at, EFFORT_FULL));
        }
    }
    for (size_t i = 0; i < HOLDERS; i++)
        clock_clear(&clocks[i]);
}

RUN_TESTS(cmocka_unit_test(large_clocks_agree_with_plain_arrays),
          cmocka_unit_test(tries_agree_with_plain_arrays),
          cmocka_unit_test(tickets_and_nested_clocks_join_part_by_part))
